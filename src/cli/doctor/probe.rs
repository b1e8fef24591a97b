//! A tiny conversation with a model: it calls a tool, and is given the tool's answer.

use super::remedy::{Stage, explain, no_call};
use crate::config::{AgentKind, AgentSettings, Effort, ModelSettings, Provider, Secrets};
use crate::domain::{Charge, Meter, Reservation, Trouble, TroubleKind};
use crate::model::{Billing, CacheLife, Endpoint, Message, Model, Profile, Request, Tool, Wish};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

const SYSTEM: &str = "You are testing a connection. Be brief.";
/// The sum makes a model think a little, so that there is reasoning to send back.
const TASK: &str = "Work out 17 times 23, and call the tool `report` with it. Then say done.";
/// The least that leaves room for a budget of thinking.
const REPLY_TOKENS: u64 = 2048;
/// Long enough for a local server to load its model.
const LONGEST_STALL: Duration = Duration::from_mins(2);

pub struct Probe {
    agent: String,
    endpoint: Endpoint,
    profile: Profile,
    effort: Wish,
    stall: Duration,
}

impl Probe {
    /// `None` for an agent without a model.
    pub fn of(
        name: &str,
        agent: &AgentSettings,
        secrets: &Secrets,
    ) -> Result<Option<Self>, Trouble> {
        let Some(model) = &agent.model else { return Ok(None) };
        // Codex calls the Responses API of any server.
        let provider =
            if agent.kind == AgentKind::Codex { Provider::Openai } else { model.provider };
        Ok(Some(Self {
            agent: name.into(),
            endpoint: Endpoint::new(&ModelSettings { provider, ..model.clone() }, secrets)?,
            profile: Profile::of(model),
            effort: agent.effort.map_or(Wish::Usual(Effort::High), Wish::Configured),
            stall: (agent.timeout / 10).min(LONGEST_STALL),
        }))
    }

    pub fn model_name(&self) -> &str {
        &self.endpoint.settings.name
    }

    /// Two of the longest replies, at a token for each byte of input.
    pub fn most_usd(&self) -> f64 {
        let opening = request(&tools(), &[Message::user(TASK)]).bytes();
        let worst = |input| self.profile.worst(input, REPLY_TOKENS, CacheLife::Minutes).usd;
        worst(opening) + worst(opening + 2 * REPLY_TOKENS)
    }

    pub async fn run(self, allowance: &Arc<Allowance>) -> Result<String, Trouble> {
        let counted = allowance.clone();
        let billing = Billing::new(self.profile, allowance.clone(), move |it| counted.add(it));
        let mut model = Model::new(self.endpoint.clone(), billing, self.stall);
        (model.effort, model.longest_reply) = (self.effort, Some(REPLY_TOKENS));
        let (agent, settings) = (&self.agent, &self.endpoint.settings);
        let (tools, mut messages) = (tools(), vec![Message::user(TASK)]);
        let reply = model.call(&request(&tools, &messages)).await;
        let reply = reply.map_err(|error| explain(error, Stage::Opening, agent, settings))?;
        if reply.calls.is_empty() {
            return Err(no_call(&reply, agent, settings));
        }
        messages.extend(reply.message);
        let outputs = reply.calls.into_iter().map(|call| (call.id, "Received.".into()));
        messages.push(Message::tool_outputs(outputs.collect()));
        let reply = model.call(&request(&tools, &messages)).await;
        reply.map_err(|error| explain(error, Stage::History, agent, settings))?;
        Ok(format!("Agent {agent}: {} called a tool and took its answer.", settings.name))
    }
}

fn tools() -> [Tool; 1] {
    let number = json!({"number": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": number, "required": ["number"]});
    [Tool { name: "report".into(), description: "Reports a number.".into(), schema }]
}

fn request<'a>(tools: &'a [Tool], messages: &'a [Message]) -> Request<'a> {
    Request { system: SYSTEM, tools, messages: messages.iter().collect() }
}

/// Holds calls that are made one at a time, retries included, to the sum that was announced.
pub struct Allowance {
    meter: Arc<dyn Meter>,
    most_usd: f64,
    spent: Mutex<Charge>,
}

impl Allowance {
    pub fn new(meter: Arc<dyn Meter>, most_usd: f64) -> Arc<Self> {
        Arc::new(Self { meter, most_usd, spent: Mutex::default() })
    }

    pub fn spent(&self) -> Charge {
        *self.spent.lock()
    }

    fn add(&self, charge: Charge) {
        self.spent.lock().add_cost(charge);
    }
}

impl Meter for Allowance {
    fn reserve(&self, most: Charge) -> BoxFuture<'_, Result<Box<dyn Reservation>, Trouble>> {
        if self.spent().usd + most.usd <= self.most_usd {
            return self.meter.reserve(most);
        }
        let problem = "Another call could cost more than was announced.";
        let trouble = Trouble::new(TroubleKind::Budget, problem, "Run this again.");
        Box::pin(async { Err(trouble) })
    }
}
