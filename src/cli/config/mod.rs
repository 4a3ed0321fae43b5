//! Settings in layers: a flag comes before a `FORETICK_` variable, and that before the file.
//!
//! Variables and keys are turned into the flags that they stand for. So a setting is declared
//! once, and a game's own flags are settings too.

mod file;

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command};
use foretick_proto::text::plain;

use super::{WrongCall, wrong_call};

const PREFIX: &str = "FORETICK_";

/// Where the settings of this process came from. It has one command line, so it has one of these.
static SOURCES: OnceLock<Sources> = OnceLock::new();

#[derive(Default)]
struct Sources {
    /// By the name of the flag, for those that a variable or the file gave.
    origins: BTreeMap<String, String>,
    stray_variables: Vec<String>,
}

// A command that flattens this takes variables and a file.
#[derive(Args)]
pub(super) struct ConfigFlag {
    /// A TOML file whose keys are these flags' names; FORETICK_* variables override it, and flags both
    #[arg(long, value_name = "FILE", help_heading = "Settings")]
    config: Option<PathBuf>,
}

/// What a variable or a key gives to one flag.
struct Setting {
    flag: String,
    origin: String,
    values: Vec<OsString>,
}

/// Parses the process's arguments, with the other layers under them. The keys of `server` pass in
/// any command's file, so that one file serves them all.
pub(super) fn matches(command: Command, server: &Command) -> Result<ArgMatches, WrongCall> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let mut sources = Sources::default();
    // Errors wait for the second reading: a required flag may yet come from the file.
    if let Ok(first) = command.clone().ignore_errors(true).try_get_matches_from(&arguments) {
        let (mut chosen, mut given, mut place) = (&command, &first, 1);
        if let Some((name, inner)) = first.subcommand() {
            (chosen, given, place) = (command.find_subcommand(name).unwrap_or(chosen), inner, 2);
        }
        if flag(chosen, "config").is_some() {
            let added = layers(chosen, server, given, &mut sources)?;
            let place = place.min(arguments.len());
            arguments.splice(place..place, added);
        }
    }
    let origins = &SOURCES.get_or_init(|| sources).origins;
    command.try_get_matches_from(arguments).or_else(|error| {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let words: Vec<_> = cause.split([' ', '\'', '\n']).collect();
        let named = words.iter().find_map(|word| origins.get(word.strip_prefix("--")?));
        if text.contains("-----BEGIN") {
            return Err(wrong_call("expected the name of a PEM file, and got its contents"));
        }
        match named.filter(|_| error.kind() == ErrorKind::ArgumentConflict) {
            Some(origin) => Err(wrong_call(format!("{origin}: {cause}"))),
            None => error.exit(),
        }
    })
}

/// Refuses the value of a flag, and says where it was given unless that was the command line.
pub(super) fn refuse(flag: &str, cause: impl ToString) -> WrongCall {
    WrongCall(blame(flag, cause))
}

/// The same, for a failure that a setting led to.
pub(super) fn blame(flag: &str, cause: impl ToString) -> String {
    match SOURCES.get().and_then(|sources| sources.origins.get(&flag.replace('_', "-"))) {
        Some(origin) => format!("{origin}: {}", cause.to_string()),
        None => cause.to_string(),
    }
}

/// The names of `FORETICK_` variables that are no setting. They cannot be refused, since Kubernetes
/// makes such variables for every Service whose name begins with "foretick".
pub(super) fn stray_variables() -> &'static [String] {
    SOURCES.get().map_or(&[], |sources| &sources.stray_variables)
}

/// The arguments that stand for the variables and the file.
fn layers(
    command: &Command,
    server: &Command,
    given: &ArgMatches,
    sources: &mut Sources,
) -> Result<Vec<OsString>, WrongCall> {
    let known = |name: &str| flag(command, name).or_else(|| flag(server, name));
    let mut settings = Vec::new();
    for (variable, value) in std::env::vars_os().filter(|(_, value)| !value.is_empty()) {
        let origin = variable.to_string_lossy().into_owned();
        let Some(name) = origin.strip_prefix(PREFIX) else { continue };
        let name = name.to_lowercase().replace('_', "-");
        match known(&name) {
            Some(arg) => settings.push(Setting { flag: name, origin, values: split(arg, value) }),
            None => sources.stray_variables.push(origin),
        }
    }
    let in_variable = settings.iter().find(|setting| setting.flag == "config");
    let path = given.try_get_one::<PathBuf>("config").ok().flatten().cloned();
    if let Some(path) =
        path.or(in_variable.and_then(|setting| setting.values.first()).map(PathBuf::from))
    {
        settings.extend(file::read(&path, &|name| known(name).filter(|_| name != "config"))?);
    }

    let mut arguments = Vec::new();
    for Setting { flag: name, origin, values } in settings {
        let Some(arg) = known(&name) else { continue };
        // Even a value that is overridden is checked, or it would fail on the day that it is not.
        let spelled = values.iter().map(|value| spell(arg, &name, value));
        let spelled: Vec<_> = spelled
            .collect::<Result<_, _>>()
            .map_err(|cause| wrong_call(format!("{origin}: {cause}")))?;
        if flag(command, &name).is_some()
            && given.value_source(arg.get_id().as_str()) != Some(ValueSource::CommandLine)
            && !sources.origins.contains_key(&name)
        {
            arguments.extend(spelled.into_iter().flatten());
            sources.origins.insert(name, origin);
        }
    }
    Ok(arguments)
}

fn flag<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| arg.get_long() == Some(name))
}

fn repeats(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

/// A variable gives a repeatable flag its values with semicolons between them.
fn split(arg: &Arg, value: OsString) -> Vec<OsString> {
    match value.to_str().map(str::trim) {
        Some(text) if repeats(arg) => {
            text.split_terminator(';').map(|part| part.trim().into()).collect()
        }
        Some(text) => vec![text.into()],
        None => vec![value],
    }
}

/// The argument that gives `value` to a flag, if the flag accepts it. A switch that is off has none.
fn spell(arg: &Arg, name: &str, value: &OsString) -> Result<Option<OsString>, String> {
    let shown = plain(&value.to_string_lossy(), 80);
    if !arg.get_action().takes_values() {
        return match shown.to_lowercase().as_str() {
            "true" | "1" => Ok(Some(format!("--{name}").into())),
            "false" | "0" => Ok(None),
            _ => Err(format!("expected true or false, not '{shown}'")),
        };
    }
    let mut argument = OsString::from(format!("--{name}="));
    argument.push(value);
    let alone = Arg::new("value")
        .long(name.to_owned())
        .value_parser(arg.get_value_parser().clone())
        .value_delimiter(arg.get_value_delimiter())
        .ignore_case(arg.is_ignore_case_set());
    let trial = Command::new("").no_binary_name(true).disable_help_flag(true).arg(alone);
    let Err(error) = trial.try_get_matches_from([&argument]) else { return Ok(Some(argument)) };
    let choices: Vec<_> =
        arg.get_possible_values().iter().map(|choice| choice.get_name().to_owned()).collect();
    Err(match error.source() {
        _ if !choices.is_empty() => {
            format!("expected one of {}, not '{shown}'", choices.join(", "))
        }
        Some(cause) => format!("invalid value '{shown}': {cause}"),
        None => format!("invalid value '{shown}'"),
    })
}
