//! Reads a TOML file of settings. No error quotes a line, in case the file given is a secret's.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ValueHint};
use foretick_proto::text::plain;
use toml::de::{DeTable, DeValue};

use super::{Setting, repeats};
use crate::cli::{WrongCall, wrong_call};

const BACKSLASHES: &str = "write a path with backslashes in single quotes";

/// The settings in the file at `path`, in its order. `known` finds a flag by its name.
pub(super) fn read<'a>(
    path: &Path,
    known: &dyn Fn(&str) -> Option<&'a Arg>,
) -> Result<Vec<Setting>, WrongCall> {
    let text = foretick_transport::read_text(path)
        .map_err(wrong_call)?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    let place = |line: usize| format!("{}, line {}", path.display(), line + 1);

    let table = DeTable::parse(&text).map_err(|error| {
        let line = line_at(error.span().map_or(0, |span| span.start));
        let (key, value) = text.lines().nth(line).and_then(|row| row.split_once('=')).unzip();
        let key = key.map(str::trim).filter(|key| known(&key.replace('_', "-")).is_some());
        let mut parts = vec![place(line)];
        parts.extend(key.map(str::to_owned));
        parts.push(error.message().to_owned());
        parts.extend(value.filter(|value| value.contains('\\')).map(|_| BACKSLASHES.to_owned()));
        wrong_call(parts.join(": "))
    })?;
    let mut entries: Vec<_> = table.get_ref().iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);

    let mut settings = Vec::<Setting>::new();
    for (key, value) in entries {
        let origin = format!("{}: {}", place(line_at(key.span().start)), plain(key.get_ref(), 80));
        let (flag, value) = (key.get_ref().replace('_', "-"), value.get_ref());
        let values = match known(&flag) {
            _ if value.is_table() => Err("settings stand at the top, in no table".into()),
            _ if settings.iter().any(|earlier| earlier.flag == flag) => Err("given twice".into()),
            None => Err("no such setting; the keys are the flags in --help".into()),
            Some(arg) => values(arg, value, path.parent().unwrap_or(path)),
        };
        let values = values.map_err(|cause| wrong_call(format!("{origin}: {cause}")))?;
        settings.push(Setting { flag, origin, values });
    }
    Ok(settings)
}

/// What would follow each use of the flag on the command line.
fn values(arg: &Arg, value: &DeValue, folder: &Path) -> Result<Vec<OsString>, String> {
    let is_tuple = arg.get_value_names().is_some_and(|names| names.join("").contains(','));
    let is_number = |value: &DeValue| value.is_integer() || value.is_float();
    let uses = match value {
        DeValue::Array(items)
            if repeats(arg)
                && !(is_tuple && items.first().is_some_and(|item| is_number(item.get_ref()))) =>
        {
            items.iter().map(|item| item.get_ref()).collect()
        }
        DeValue::Array(_) if !is_tuple => return Err("expected one value, not a list".into()),
        _ => vec![value],
    };
    let is_path = matches!(
        arg.get_value_hint(),
        ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath
    );
    let one = |value: &DeValue| {
        let text = match value {
            DeValue::Array(parts) => {
                let parts = parts.iter().map(|part| scalar(part.get_ref()));
                parts.collect::<Result<Vec<_>, _>>()?.join(",")
            }
            _ => scalar(value)?,
        };
        match is_path && !text.is_empty() {
            // Between double quotes, "C:\new" holds a line break.
            true if text.contains(char::is_control) => Err(BACKSLASHES.to_owned()),
            true => Ok(folder.join(text).into()),
            false => Ok(text.into()),
        }
    };
    uses.into_iter().map(one).collect()
}

fn scalar(value: &DeValue) -> Result<String, String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Boolean(on) => Ok(on.to_string()),
        DeValue::Float(number) => Ok(number.as_str().to_owned()),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .map(|number| number.to_string())
            .map_err(|error| error.to_string()),
        other => {
            Err(format!("expected text, a number, true or false, and found {}", other.type_str()))
        }
    }
}
