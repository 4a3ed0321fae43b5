//! Flags that are newer than the first release. A game may already have one of the same name, and keeps it.

use std::marker::PhantomData;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

/// What the id of every such flag starts with, so that it cannot be a game's.
pub(super) const PREFIX: &str = "yielding:";

/// `Ours`, or `None` if one of them has the name of one of the game's `Flags`.
pub(super) struct Yielding<Ours, Flags>(pub Option<Ours>, PhantomData<Flags>);

fn clashes<Ours: Args, Flags: Args>() -> bool {
    let [ours, game] = [Ours::augment_args, Flags::augment_args].map(|add| add(Command::new("")));
    let is_taken = |long| game.get_arguments().any(|theirs| theirs.get_long() == Some(long));
    ours.get_arguments().filter_map(Arg::get_long).any(is_taken)
}

impl<Ours: Args, Flags: Args> FromArgMatches for Yielding<Ours, Flags> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let ours = (!clashes::<Ours, Flags>()).then(|| Ours::from_arg_matches(matches));
        Ok(Self(ours.transpose()?, PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl<Ours: Args, Flags: Args> Args for Yielding<Ours, Flags> {
    fn augment_args(command: Command) -> Command {
        if clashes::<Ours, Flags>() { command } else { Ours::augment_args(command) }
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
