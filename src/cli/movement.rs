//! Flags for how a character moves, one for each number in [`PlayerSettings`].

use super::{WrongCall, config};
use crate::movement::PlayerSettings;

macro_rules! movement_flags {
    ($($field:ident $unit:literal $help:literal,)*) => {
        #[derive(clap::Args)]
        #[command(next_help_heading = "Movement")]
        pub(super) struct MovementFlags {
            $(
                #[arg(long, value_name = $unit, help = $help, allow_negative_numbers = true)]
                #[arg(default_value_t = PlayerSettings::default().$field, hide_short_help = true)]
                $field: f32,
            )*
        }

        impl MovementFlags {
            pub fn settings(&self) -> Result<PlayerSettings, WrongCall> {
                let mut player = PlayerSettings::default();
                $(player.$field = self.$field;)*
                player.validate().map(|()| player).map_err(|error| config::refuse(error.field, error))
            }
        }
    };
}

movement_flags! {
    radius "M" "The capsule's radius",
    height "M" "Its height when standing",
    crouch_height "M" "Its height when crouched",
    skin "M" "The gap that it keeps from every surface",
    step_height "M" "The highest step that it walks up",
    step_depth "M" "The least depth of a step's top: a narrower ledge is part of a wall",
    slope_limit "DEGREES" "The steepest slope that it stands on",
    walk_speed "M/S" "Level speed when walking",
    run_speed "M/S" "Level speed when running",
    crouch_speed "M/S" "Level speed when crouched",
    ground_friction "PER_S" "How fast velocity relaxes toward the wished one on the ground",
    air_acceleration "M/S2" "Steering in the air",
    air_friction "PER_S" "How fast level velocity decays in the air",
    gravity "M/S2" "Downward acceleration",
    jump_speed "M/S" "Upward speed at the start of a jump",
    fall_limit "M/S" "The speed that a fall does not pass",
    jump_buffer "S" "How long before landing a press of jump still counts",
    jump_grace "S" "How long after leaving a ledge it can still jump",
    mass "KG" "Its mass when it pushes a body",
}
