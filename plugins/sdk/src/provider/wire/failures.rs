//! Sorts the vendors' errors into the kinds by which the host retries or gives advice.
//!
//! One table serves every format, since gateways pass on one vendor's errors in another's format.

use serde_json::Value;

use super::{items, text};
use crate::provider::{Failure, FailureKind};

const MESSAGE_CHARACTERS: usize = 600;

const QUOTA: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "_spend_limit_",
    "usage_limit_exceeded",
    "billing_error",
];
const TOO_LONG: &[&str] = &[
    "exceed_context_size",
    "request_too_large",
    "exceeds the context",
    "available context size",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "input token count",
    "too many input tokens",
    "exceeds the max length",
    "reduce the length",
    "max_new_tokens must be",
    "inputs must have less than",
];
/// Any other "too long" error names one of these sizes and one of the [`EXCESSES`].
const SIZES: &[&str] = &[
    "context length",
    "context_length",
    "context window",
    "context size",
    "context limit",
    "model length",
    "max_model_len",
    "prompt length",
    "prompt token count",
    "input length",
    "sequence length",
    "model token limit",
];
const EXCESSES: &[&str] = &[
    "exceed", "than", "maximum", "too l", "of only", "overflow", "over the", "range of",
];
const POLICY_CODES: &[&str] = &["policy", "data_residency_mismatch", "content_filter"];
const WAIT_PHRASES: &[&str] = &[
    "try again in ",
    "try again after ",
    "retry in ",
    "retry after ",
];
const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid", "invalid_api_key"];
const NO_MODEL: &[&str] = &[
    "model_not_found",
    "not a valid model",
    "invalid model",
    "deploymentnotfound",
];
/// The status that an error inside a stream would have had, by its type or code.
const STATUSES: &[(&str, u16)] = &[
    ("authentication", 401),
    ("permission", 403),
    ("not_found", 404),
    ("rate_limit", 429),
    ("invalid_", 400),
];

/// The failure for an error that arrived under a successful status.
pub fn reported_failure(event: &Value) -> Failure {
    let error = error_of(event);
    let label = [text(&error["type"]), text(&error["code"])].concat();
    let named = STATUSES.iter().find(|(name, _)| label.contains(name));
    let status = match error["code"].as_u64() {
        Some(code @ 400..600) => code as u16,
        _ => named.map_or(500, |&(_, status)| status),
    };
    classify(status, error, &error.to_string())
}

/// The failure for a stop reason that means neither a whole reply, a length limit nor a refusal.
pub fn stopped_early(reason: &str) -> Failure {
    let message = format!("the model stopped early: {}", one_line(reason));
    Failure::new(FailureKind::Unavailable, message)
}

pub(super) fn http_failure(status: u16, body: &str) -> Failure {
    let json: Value = serde_json::from_slice(body.as_bytes()).unwrap_or_default();
    let mut failure = classify(status, error_of(json.get(0).unwrap_or(&json)), body);
    failure.message = match failure.message.as_str() {
        "" => format!("HTTP {status}"),
        words => format!("HTTP {status}: {words}"),
    };
    failure
}

pub(super) fn broken() -> Failure {
    let message = "the reply broke off, or holds a piece that is not JSON";
    Failure::new(FailureKind::Unavailable, message)
}

/// The failure for a body that ended without a terminal event. A stream was cut short; any other body
/// came from a server with another format.
pub(super) fn unfinished(body: &[u8], is_stream: bool) -> Failure {
    let body = String::from_utf8_lossy(body);
    if is_stream || body.trim().is_empty() {
        let message = "the stream ended before the reply was complete";
        return Failure::new(FailureKind::Unavailable, message);
    }
    let message = format!(
        "the answer is not in this provider's format; check the provider and its address: {}",
        one_line(&body)
    );
    Failure::new(FailureKind::BadResponse, message)
}

pub(super) fn is_error(event: &Value) -> bool {
    has_error_field(event) || event["type"] == "error" || event["object"] == "error"
}

pub(super) fn is_policy_block(body: &Value) -> bool {
    let error = error_of(body);
    let label = [text(&error["type"]), text(&error["code"])].concat();
    // OpenRouter's moderation lists its reasons under the status of a wrong key.
    POLICY_CODES.iter().any(|code| label.contains(code)) || error["metadata"]["reasons"].is_array()
}

fn has_error_field(event: &Value) -> bool {
    event["error"].is_object() || !text(&event["error"]).is_empty()
}

fn error_of(body: &Value) -> &Value {
    if has_error_field(body) {
        &body["error"]
    } else {
        body
    }
}

fn classify(status: u16, error: &Value, body: &str) -> Failure {
    let lower_case = body.to_ascii_lowercase().replace('`', "");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower_case.contains(phrase));
    let kind = match status {
        401 => FailureKind::Auth,
        _ if status == 402 || says(QUOTA) || spent_daily_quota(error) => FailureKind::Quota,
        // One request that is over the allowance for a whole minute will never pass.
        429 if says(&["request too large"]) => FailureKind::ContextTooLong,
        429 => FailureKind::RateLimited,
        _ if status == 413 || says(TOO_LONG) || (says(SIZES) && says(EXCESSES)) => {
            FailureKind::ContextTooLong
        }
        _ if says(NO_MODEL) => FailureKind::UnknownModel,
        _ if status == 403 || says(BAD_KEY) => FailureKind::Auth,
        404 if says(&["model"]) => FailureKind::UnknownModel,
        408 | 409 | 500.. => FailureKind::Unavailable,
        400.. => FailureKind::BadRequest,
        _ => FailureKind::BadResponse,
    };
    let words = [error, &error["message"], &error["detail"]];
    let words = words.into_iter().find_map(Value::as_str).unwrap_or(body);
    // OpenRouter's own message is generic; the upstream vendor's is in the metadata.
    let message = one_line(&[words, text(&error["metadata"]["raw"])].join(" "));
    Failure {
        retry_after_ms: retry_delay(error).or_else(|| named_wait(&lower_case)),
        ..Failure::new(kind, message)
    }
}

fn spent_daily_quota(error: &Value) -> bool {
    items(&error["details"])
        .iter()
        .flat_map(|detail| items(&detail["violations"]))
        .map(|violation| text(&violation["quotaId"]))
        .any(|quota| quota.contains("PerDay") || quota.contains("Daily"))
}

/// Google's `RetryInfo`, such as "34.07s".
fn retry_delay(error: &Value) -> Option<u32> {
    let mut details = items(&error["details"]).iter();
    details.find_map(|detail| milliseconds(text(&detail["retryDelay"])))
}

fn named_wait(words: &str) -> Option<u32> {
    let after = |phrase: &&str| milliseconds(words.split_once(*phrase)?.1);
    WAIT_PHRASES.iter().find_map(after)
}

/// The duration that `text` starts with, such as "11.05s", "1m30s" or "20 seconds".
fn milliseconds(mut text: &str) -> Option<u32> {
    let mut total = None;
    loop {
        let rest = text.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
        let number = serde_json::from_slice::<Value>(&text.as_bytes()[..text.len() - rest.len()]);
        let rest = rest.trim_start();
        text = rest.trim_start_matches(|it: char| it.is_ascii_alphabetic());
        let unit = match &rest[..rest.len() - text.len()] {
            "ms" | "millisecond" | "milliseconds" => Some(1.0),
            "s" | "sec" | "second" | "seconds" => Some(1e3),
            "m" | "min" | "minute" | "minutes" => Some(6e4),
            "h" | "hour" | "hours" => Some(36e5),
            _ => None,
        };
        match number.ok().and_then(|it| it.as_f64()).zip(unit) {
            Some((number, unit)) => *total.get_or_insert(0.0) += number * unit,
            None => return total.map(|total: f64| total.ceil() as u32),
        }
        text = text.trim_start();
    }
}

fn one_line(text: &str) -> String {
    let words: Vec<&str> = text.split_ascii_whitespace().collect();
    let mut line = words.join(" ");
    if let Some((end, _)) = line.char_indices().nth(MESSAGE_CHARACTERS) {
        line.truncate(end);
        line.push('…');
    }
    line
}
