//! The results that agents return: their schemas, and how they are read and checked.

use crate::domain::{
    CodeResult, CoordinateResult, Number, ReviewResult, RunError, SetupResult, Severity,
    TriageOutcome, TriageResult,
};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DuplicateJudgement {
    /// The older issue that the new one repeats, or null.
    #[serde(default)]
    pub duplicate_of: Option<Number>,
    /// How sure the match is, from 0 to 1.
    #[serde(default)]
    pub confidence: f64,
    /// One sentence, for the reporter.
    #[serde(default)]
    pub reason: String,
}

pub trait Outcome: DeserializeOwned + Serialize + JsonSchema + Send {
    /// What a schema cannot say. It also reads a blank optional value as an absent one.
    fn check(&mut self) -> Result<(), String> {
        Ok(())
    }
}

impl Outcome for TriageResult {
    fn check(&mut self) -> Result<(), String> {
        drop_blank(&mut self.test_command);
        self.missing.retain(|it| !it.trim().is_empty());
        self.duplicate_of.take_if(|number| *number == 0);
        if self.outcome == TriageOutcome::Duplicate && self.duplicate_of.is_none() {
            return Err("the outcome `duplicate` needs `duplicate_of`".into());
        }
        self.confidence.map_or(Ok(()), check_confidence)
    }
}

impl Outcome for CodeResult {
    fn check(&mut self) -> Result<(), String> {
        drop_blank(&mut self.title);
        drop_blank(&mut self.gave_up);
        Ok(())
    }
}

impl Outcome for ReviewResult {
    fn check(&mut self) -> Result<(), String> {
        for (at, finding) in self.findings.iter_mut().enumerate() {
            drop_blank(&mut finding.proof);
            finding.line.take_if(|line| *line == 0);
            if finding.severity == Severity::None {
                return Err(format!(
                    "findings[{at}].severity must be low, medium, high or critical"
                ));
            }
        }
        Ok(())
    }
}

impl Outcome for CoordinateResult {}

impl Outcome for SetupResult {
    /// The user agrees to the commands by reading them, so nothing in them may be invisible.
    fn check(&mut self) -> Result<(), String> {
        for command in [&mut self.setup, &mut self.test] {
            *command = command.trim().into();
            if crate::guard::terminal_text(command) != *command {
                return Err("a command must hold no control or invisible character".into());
            }
        }
        Ok(())
    }
}

impl Outcome for DuplicateJudgement {
    fn check(&mut self) -> Result<(), String> {
        self.duplicate_of.take_if(|number| *number == 0);
        check_confidence(self.confidence)
    }
}

fn drop_blank(text: &mut Option<String>) {
    text.take_if(|text| text.trim().is_empty());
}

fn check_confidence(confidence: f64) -> Result<(), String> {
    let in_range = (0.0..=1.0).contains(&confidence);
    if in_range { Ok(()) } else { Err("`confidence` must be from 0 to 1".into()) }
}

/// Flat and plain, since local servers and schema checkers differ on references and formats.
pub fn schema<R: Outcome>() -> Value {
    let settings = SchemaSettings::draft07().with(|it| {
        it.inline_subschemas = true;
        it.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<R>().to_value();
    for_each_schema(&mut schema, &|it| {
        it.retain(|key, _| !["title", "format", "default", "minimum"].contains(&key.as_str()));
    });
    if let Some(Value::Array(levels)) =
        schema.pointer_mut("/properties/findings/items/properties/severity/enum")
    {
        levels.retain(|level| level != Severity::None.name());
    }
    schema
}

/// As OpenAI's structured output wants it: every key required, and no others allowed.
pub fn strict(mut schema: Value) -> Value {
    for_each_schema(&mut schema, &|it| {
        if let Some(properties) = it.get("properties").and_then(Value::as_object) {
            it.insert("required".into(), json!(properties.keys().collect::<Vec<_>>()));
            it.insert("additionalProperties".into(), false.into());
        }
    });
    schema
}

/// Gemini refuses a list of types in a tool's schema. What may be null may also be left out.
pub fn without_nulls(mut schema: Value) -> Value {
    for_each_schema(&mut schema, &|it| {
        if let Some(types) = it.get_mut("type")
            && let Some(kind) = types.as_array().and_then(|all| all.iter().find(|it| *it != "null"))
        {
            *types = kind.clone();
        }
    });
    schema
}

fn for_each_schema(schema: &mut Value, change: &dyn Fn(&mut serde_json::Map<String, Value>)) {
    let Some(schema) = schema.as_object_mut() else { return };
    change(schema);
    if let Some(items) = schema.get_mut("items") {
        for_each_schema(items, change);
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(|property| for_each_schema(property, change));
    }
}

pub fn from_value<R: Outcome>(mut value: Value) -> Result<R, String> {
    if !value.is_object() {
        return Err("it must be one JSON object".into());
    }
    if let Some(object) = value.as_object_mut() {
        object.retain(|_, value| !value.is_null());
    }
    let mut result: R = serde_path_to_error::deserialize(value).map_err(|it| it.to_string())?;
    result.check()?;
    Ok(result)
}

/// Reads the JSON object in a file or a reply, past any code fence or words around it.
pub fn from_text<R: Outcome>(text: &str) -> Result<R, String> {
    let text = text
        .rsplit_once("</think>")
        .filter(|_| text.trim_start().starts_with("<think>"))
        .map_or(text, |it| it.1);
    let start = text.find('{').ok_or("it holds no JSON object")?;
    let end = text.rfind('}').filter(|end| *end > start).map_or(text.len(), |end| end + 1);
    from_value(
        serde_json::from_str(&text[start..end]).map_err(|it| format!("it is not JSON: {it}"))?,
    )
}

/// An invalid result goes back once.
#[derive(Debug, Default)]
pub struct SecondChance {
    is_used: bool,
}

impl SecondChance {
    /// What to tell the agent, or the end of the run.
    pub fn take(&mut self, error: &str) -> Result<String, RunError> {
        let error = super::text::head_and_tail(error, 600);
        if std::mem::replace(&mut self.is_used, true) {
            return Err(RunError::Failed(format!(
                "The agent's result was invalid twice: {error}."
            )));
        }
        Ok(format!("Your result was invalid: {error}. Give it again, as the schema says."))
    }
}
