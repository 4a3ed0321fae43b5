//! Carries out what a connection asks, on the network's thread.

use std::collections::BTreeMap;
use std::sync::Arc;

use foretick_proto::control::{Farewell, Reason};
use foretick_proto::setup::SetupHash;
use foretick_shared_sim::Game;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::dial::Routes;
use super::level_cache::{LevelCache, Loaded};
use super::settings::ConnectSettings;
use super::shared::Shared;
use crate::Action;

/// Runs until the connection has finished, and the server has had time to hear of that.
pub async fn run<G: Game>(shared: Arc<Shared<G>>, settings: ConnectSettings) {
    let routes = match Routes::find(&settings, shared.link.clone()).await {
        Ok(routes) => Arc::new(routes),
        Err(farewell) => {
            shared.lock().connection.end(farewell);
            return shared.joined.notify_all();
        }
    };
    shared.lock().connection.set_dials(routes.dials());
    let (mut tasks, mut dials, mut joining) = (JoinSet::new(), BTreeMap::new(), true);
    loop {
        let (actions, due) = {
            let mut state = shared.lock();
            state.connection.update(shared.now());
            let actions: Vec<_> = std::iter::from_fn(|| state.connection.next_action()).collect();
            if joining && !state.is_joining() {
                joining = false;
                shared.joined.notify_all();
            }
            state.asleep_until = state.connection.next_due();
            (actions, Some(state.asleep_until).filter(|_| !state.connection.is_finished()))
        };
        for action in actions {
            let cache = || LevelCache(settings.cache.clone());
            match action {
                Action::Dial(id, address) => {
                    let (close, closed) = oneshot::channel();
                    dials.insert(id, close);
                    tasks.spawn(routes.clone().dial(shared.clone(), (id, address), closed));
                }
                Action::Write(id, bytes) => {
                    shared.lock().carriers.entry(id).and_modify(|carrier| carrier.write(&bytes));
                }
                Action::Close(id, why) => _ = dials.remove(&id).map(|close| close.send(why)),
                Action::Find(hash) => {
                    load(&shared, cache(), hash, move |cache| Ok(cache.find(hash)))
                }
                Action::Build(setup) => {
                    load(&shared, cache(), setup.hash(), move |cache| cache.build(setup).map(Some))
                }
            }
        }
        let Some(due) = due else { break };
        while tasks.try_join_next().is_some() {}
        tokio::time::timeout_at((shared.start + due).into(), shared.wake.notified()).await.ok();
    }
    drop(dials);
    tasks.join_all().await;
}

/// Building a large level takes a while, and other clients share the network's thread.
fn load<G: Game>(
    shared: &Arc<Shared<G>>,
    cache: LevelCache,
    hash: SetupHash,
    work: impl FnOnce(LevelCache) -> Result<Option<Loaded<G>>, Farewell> + Send + 'static,
) {
    let shared = shared.clone();
    tokio::spawn(async move {
        let panicked = |_| Err(Reason::Setup.because("the game panicked on the server's setup"));
        let outcome = tokio::task::spawn_blocking(|| work(cache)).await.unwrap_or_else(panicked);
        shared.change(|state| {
            let keep = |(game, setup): Loaded<G>| {
                state.setups.retain(|(old, _)| old.strong_count() > 0 && old.as_ptr() != &*game);
                state.setups.push((Arc::downgrade(&game), setup));
                game
            };
            let outcome = outcome.map(|loaded| loaded.map(keep));
            state.connection.loaded(hash, outcome, shared.now());
        });
        shared.wake.notify_one();
    });
}
