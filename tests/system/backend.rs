//! Hooks for the toy, which count the saves that they get.

use std::sync::{Arc, Mutex};

use foretick::*;

use crate::toy::*;

pub type Saves = Arc<Mutex<Vec<Option<PlayerId>>>>;

/// A map's name is its haste, and the milliseconds that it takes to load. A [`Wait`] of 13 fails, one
/// of 14 panics, and a save takes 300 ms.
pub fn hooks(switches: Switches) -> (Hooks<Toy>, Saves) {
    let saves = Saves::default();
    let noted = saves.clone();
    let sleep = |ms: u32| tokio::time::sleep(seconds(f64::from(ms) / 1000.0));
    let hooks = Hooks::default()
        .load_map(move |name: String| async move {
            let (haste, ms) = name.split_once(' ').ok_or("no such map")?;
            sleep(ms.parse().unwrap()).await;
            Ok::<_, &str>(Switches { haste: haste.parse().unwrap(), ..switches })
        })
        .answer(move |Wait(ms)| async move {
            sleep(ms).await;
            assert!(ms != 14, "a test asked a hook to panic");
            if ms == 13 { Err("unlucky") } else { Ok(ms) }
        })
        .answer(move |Save(player)| {
            let saves = noted.clone();
            async move {
                sleep(300).await;
                saves.lock().unwrap().push(player);
                Ok::<_, String>(())
            }
        });
    (hooks, saves)
}
