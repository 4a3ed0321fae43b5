//! The input script of `foretick walk`: one JSON object a line.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use foretick_shared_sim::glam::{DVec2, Vec2};
use foretick_shared_sim::movement::PlayerInput;
use serde_json::{Deserializer, Value};

const MAX_BYTES: u64 = 256 << 20;

/// What the player does for some ticks.
#[derive(Clone, Copy, Default)]
pub(crate) struct ScriptLine {
    pub ticks: u32,
    pub input: PlayerInput,
}

/// Reads the whole script, so that a mistake anywhere is reported before the first tick.
pub(crate) fn read(path: &Path) -> anyhow::Result<Vec<ScriptLine>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "larger than the limit of {} MiB", MAX_BYTES >> 20);
    let text = foretick_shared_sim::text::decode(&bytes).replace("\r\n", "\n").replace('\r', "\n");

    let mut lines = Vec::new();
    let mut values = Deserializer::from_str(&text).into_iter::<Value>();
    let mut start = 0;
    while let Some(value) = values.next() {
        let place = || {
            let above = &text[..text.len() - text[start..].trim_start().len()];
            format!("line {}", above.matches('\n').count() + 1)
        };
        lines.push(value.context("invalid JSON").and_then(parse_line).with_context(place)?);
        start = values.byte_offset();
    }
    ensure!(lines.iter().any(|line| line.ticks > 0), "no line has `ticks` above zero");
    Ok(lines)
}

fn parse_line(value: Value) -> anyhow::Result<ScriptLine> {
    let Value::Object(fields) = value else {
        bail!(r#"expected one object a line, such as {{"ticks":30,"move":[0,1]}}"#)
    };
    let mut line = ScriptLine::default();
    for (key, value) in &fields {
        let must_be = |what| format!("`{key}` must be {what}, not {:.40}", value.to_string());
        let degrees = || angle(value).with_context(|| must_be("a number of degrees"));
        let button = || value.as_bool().with_context(|| must_be("true or false"));
        match key.as_str() {
            "ticks" => {
                line.ticks = count(value).with_context(|| must_be("a whole number of ticks"))?
            }
            "move" => {
                line.input.movement = pair(value).with_context(|| must_be("[right, forward]"))?
            }
            "yaw" => line.input.yaw = degrees()?,
            "pitch" => line.input.pitch = degrees()?,
            "jump" => line.input.jump = button()?,
            "run" => line.input.run = button()?,
            "crouch" => line.input.crouch = button()?,
            _ => bail!(
                "unknown key `{:.40}`: the keys are ticks, move, yaw, pitch, jump, run and crouch",
                key.escape_debug().to_string()
            ),
        }
    }
    Ok(line)
}

/// Takes `30.0` too, which is how a script that multiplies seconds by a rate prints it.
fn count(value: &Value) -> Option<u32> {
    let number = value.as_f64()?;
    Some(number as u32).filter(|&count| f64::from(count) == number)
}

/// Whole turns come off first, because an f32 has no digits to spare for them.
fn angle(value: &Value) -> Option<f32> {
    Some((value.as_f64()? % 360.0) as f32)
}

fn pair(value: &Value) -> Option<Vec2> {
    match value.as_array()?.as_slice() {
        [first, second] => Some(DVec2::new(first.as_f64()?, second.as_f64()?).as_vec2()),
        _ => None,
    }
}
