//! JSON-RPC 2.0 in the protocol's frames. No input ends the reading: what is malformed becomes an
//! error to answer with, and the next message is read as usual.

use std::io::{self, BufRead, Read, Write};

use gen_lsp_types::ErrorCodes;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) use gen_lsp_types::json_rpc::Error;

/// The largest message that is read, in mebibytes.
const MAX_MESSAGE: u64 = 256;

/// The bytes at the end of a header line that are looked at.
const MAX_HEADER: usize = 1024;

pub(super) enum Message {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Malformed { id: Value, error: Error },
    Response,
    Exit,
}

pub(super) fn error(code: ErrorCodes, message: impl ToString) -> Error {
    Error { code, message: message.to_string(), data: None }
}

/// The field `key` of a message's `params`.
pub(super) fn field<T: DeserializeOwned>(params: &Value, key: &str) -> Result<T, Error> {
    let invalid = |cause| error(ErrorCodes::InvalidParams, format!("`{key}`: {cause}"));
    T::deserialize(&params[key]).map_err(invalid)
}

/// Takes each message for the editor, as JSON.
pub(super) type Output<'a> = Box<dyn FnMut(&str) + 'a>;

/// Writes one frame. A failure means that the editor is gone, which the end of the input tells too.
pub(super) fn write(output: &mut dyn Write, body: &str) {
    let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
    _ = output.write_all(frame.as_bytes()).and_then(|()| output.flush());
}

pub(super) fn send(output: &mut Output, mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    output(&message.to_string());
}

pub(super) fn notify(output: &mut Output, method: &str, params: Value) {
    send(output, Value::from_iter([("method", method.into()), ("params", params)]));
}

pub(super) fn respond(output: &mut Output, id: Value, answer: Result<Value, Error>) {
    let (key, value) =
        answer.map_or_else(|error| ("error", json!(error)), |value| ("result", value));
    send(output, Value::from_iter([("id", id), (key, value)]));
}

/// The next message. It fails only if the input ends or breaks.
pub(super) fn read(input: &mut impl BufRead) -> io::Result<Message> {
    let (mut length, mut is_utf8, mut has_started) = (None, true, false);
    loop {
        let line = header_line(input)?;
        // The body of a refused frame is not skipped by its length, so it may precede the name.
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse::<u64>().ok();
        } else if let Some((_, charset)) = line.split_once("charset=") {
            is_utf8 = matches!(charset.trim_matches('"'), "utf-8" | "utf8");
        } else if line.is_empty() && has_started {
            break;
        }
        has_started |= !line.is_empty();
    }
    let Some(length) = length.filter(|&length| length <= MAX_MESSAGE << 20) else {
        return Ok(unreadable(format!("`Content-Length` must give at most {MAX_MESSAGE} MiB")));
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    if !is_utf8 {
        return Ok(unreadable("the charset must be utf-8"));
    }
    Ok(parse(body))
}

/// The message in the `body` of a frame.
pub(super) fn parse(mut body: Vec<u8>) -> Message {
    replace_lone_surrogates(&mut body);
    serde_json::from_str(&String::from_utf8_lossy(&body)).map_or_else(unreadable, classify)
}

/// The end of the next line, trimmed and in lower case.
fn header_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.drain(..line.len().saturating_sub(MAX_HEADER));
        if input.take(MAX_HEADER as u64).read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(String::from_utf8_lossy(&line).trim().to_ascii_lowercase())
}

/// A Rust string cannot hold half of a UTF-16 pair. U+FFFD is one unit too, so positions stay.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(skipped) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += skipped;
        match (unit(json, at), unit(json, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 6,
            (Some(0xD800..=0xDFFF), _) => json[at..at + 6].copy_from_slice(br"\uFFFD"),
            _ => {}
        }
        at += 2;
    }
}

fn unreadable(cause: impl ToString) -> Message {
    Message::Malformed { id: Value::Null, error: error(ErrorCodes::ParseError, cause) }
}

fn classify(mut message: Value) -> Message {
    let invalid =
        |id, cause| Message::Malformed { id, error: error(ErrorCodes::InvalidRequest, cause) };
    let is_response = message.get("result").or(message.get("error")).is_some();
    let [version, id, method, params] =
        ["jsonrpc", "id", "method", "params"].map(|key| message.get_mut(key).map(Value::take));
    match (id, method, params.unwrap_or_default()) {
        (_, None, _) if is_response => Message::Response,
        (Some(Value::Bool(_) | Value::Array(_) | Value::Object(_)), ..) => {
            invalid(Value::Null, "`id` must be a number or a string")
        }
        (id, _, Value::Bool(_) | Value::Number(_) | Value::String(_)) => {
            invalid(id.into(), "`params` must be an object or an array")
        }
        (id, Some(Value::String(method)), params) if version == Some(json!("2.0")) => match id {
            Some(id) => Message::Request { id, method, params },
            None if method == "exit" => Message::Exit,
            None => Message::Notification { method, params },
        },
        (id, ..) => invalid(id.into(), "a message is one object with `jsonrpc` 2.0 and a `method`"),
    }
}
