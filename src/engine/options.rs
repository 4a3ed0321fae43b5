//! [`ConnectSettings`] as another language gives them.

use std::time::Duration;

use crate::{ConnectSettings, Link};

/// Empty text and zero stand for the default.
#[derive(Default)]
#[allow(missing_docs, reason = "each is its namesake in `ConnectSettings` or `ClientSettings`")]
pub struct Options {
    pub address: String,
    pub websocket: String,
    pub room: String,
    pub name: String,
    pub token: String,
    pub fingerprint: String,
    pub authority: String,
    pub cache: String,
    /// One of [`Link::NAMED`].
    pub link: String,
    pub spectator: bool,
    pub input_delay: u32,
    pub smoothing_ms: u32,
    pub late_percent: f64,
    pub starved_percent: f64,
}

impl TryFrom<Options> for ConnectSettings {
    type Error = String;

    fn try_from(options: Options) -> Result<Self, String> {
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        // These are pasted, often with a line's end.
        let pasted = |text: String| given(text.trim().into());
        let link = |name: String| {
            let known = Link::NAMED.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            Link::named(&name).ok_or(format!("no link is called {name:?}: there are {known}"))
        };
        let mut settings = pasted(options.address).map(Self::to).unwrap_or_default();
        settings.websocket = pasted(options.websocket);
        settings.room = given(options.room).unwrap_or(settings.room);
        settings.name = given(options.name).unwrap_or(settings.name);
        settings.token = pasted(options.token).map(Into::into);
        let fingerprint = pasted(options.fingerprint).map(|text| text.parse()).transpose();
        settings.fingerprint = fingerprint.map_err(|error| format!("{error}"))?;
        settings.authority = given(options.authority).map(Into::into);
        settings.cache = given(options.cache).map(Into::into);
        settings.link = pasted(options.link).map(link).transpose()?;
        settings.spectator = options.spectator;

        let client = &mut settings.client;
        client.input_delay = options.input_delay.try_into().map_err(|_| {
            format!("the input delay must be at most 30 ticks, not {}", options.input_delay)
        })?;
        if options.smoothing_ms != 0 {
            client.smoothing = Duration::from_millis(options.smoothing_ms.into());
        }
        if options.late_percent != 0.0 {
            client.late_percent = options.late_percent;
        }
        if options.starved_percent != 0.0 {
            client.starved_percent = options.starved_percent;
        }
        client.check().map(|()| settings)
    }
}

#[test]
fn empty_options_are_the_defaults_and_a_wrong_one_is_named() {
    assert_eq!(Options::default().try_into(), Ok(ConnectSettings::default()));
    let error = |options| ConnectSettings::try_from(options).unwrap_err();
    assert!(error(Options { link: "4g".into(), ..Options::default() }).contains("wifi, mobile"));
    assert!(error(Options { fingerprint: "ab".into(), ..Options::default() }).contains("64 hex"));
    assert!(error(Options { input_delay: 300, ..Options::default() }).contains("not 300"));
    assert!(error(Options { late_percent: -1.0, ..Options::default() }).contains("late goal"));
}
