//! Format 4: stages carry their data, one field holds the authority, and requests that were taken
//! are kept apart from the label writes that were claimed.

use rusqlite::{Transaction, params};
use rusqlite_migration::HookResult;
use serde_json::{Value, json};

pub fn migrate(db: &Transaction) -> HookResult {
    let mut rows = db.prepare("SELECT repo, number, record FROM items")?;
    let rows = rows.query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    for (repo, number, text) in rows.collect::<Result<Vec<(i64, i64, String)>, _>>()? {
        let record = serde_json::from_str::<Value>(&text).ok();
        let Some(record) = record.filter(|it| it["seen"].is_object()) else { continue };
        let sql = "UPDATE items SET record = ? WHERE repo = ? AND number = ?";
        db.execute(sql, params![upgraded(record).to_string(), repo, number])?;
    }
    Ok(())
}

fn upgraded(mut record: Value) -> Value {
    let count = |list: &str| record[list].as_array().map_or(0, Vec::len);
    let last = |list: &str| count(list).saturating_sub(1);
    let stage = record["stage"].as_str().and_then(|name| {
        let data = match name {
            "triaging" | "withheld" => json!({"pass": last("passes")}),
            "duplicate" => json!({"of": record["passes"][last("passes")]["progress"]["done"]["matched"]["number"]}),
            "coding" | "pushing" => json!({"attempt": last("attempts")}),
            "reviewing" | "split" | "approved" => json!({"round": last("rounds")}),
            "needs-human" => record["halts"][last("halts")]["cause"].clone(),
            _ => return None,
        };
        Some(json!({name: data}))
    });
    let is_earlier = |grant: &&Value| grant["earlier_halts"] != count("halts");
    let earlier_grants =
        record["grants"].as_array().into_iter().flatten().filter(is_earlier).count();
    let stopped_after = (count("halts") > 0).then_some(earlier_grants);

    record["stage"] = stage.unwrap_or_else(|| record["stage"].take());
    let mut take = |field: &str| record.as_object_mut().and_then(|it| it.remove(field));
    record["authority"] = json!({
        "grants": take("grants"), "brief": take("brief"), "text": take("granted_text"),
        "head": take("granted_head"), "may_code": take("may_code"), "stopped_after": stopped_after,
    });
    let taken = record["seen"]["taken"].take();
    let keys = || taken.as_array().into_iter().flatten().filter_map(Value::as_str);
    let seen = &mut record["seen"];
    seen["claimed_labels"] = keys().filter(|key| key.starts_with("label-")).collect();
    seen["overdue_labels"] = keys().filter_map(|key| key.strip_prefix("overdue-")).collect();
    seen["taken"] =
        keys().filter(|key| !key.starts_with("label-") && !key.starts_with("overdue-")).collect();
    record
}
