//! Shared values, posted messages and claims: into a client, as types, as JSON, and through a token.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use foretick_arena::{Mode, Name};
use foretick_proto::control::{self, ToClient};
use foretick_proto::record;
use foretick_server::{Pass, RoomSettings, TokenKey, TokenSigner};
use foretick_shared_sim::game::decode_value;
use foretick_shared_sim::{Owner, PlayerId, SharedKey, Tick};
use serde::{Deserialize, Serialize};

use crate::fixture::{Fixture, arena, assert_plain};

const SECRET: &str = "a secret for fuzzing, and no other use";

/// It has one of each thing that serde has.
#[derive(Serialize, Deserialize)]
enum Tree {
    Leaf,
    Pair(i64, f32),
    Named { text: String, rest: Option<Box<Tree>> },
    Many(Vec<Tree>, BTreeMap<PlayerId, bool>),
}

/// Takes a server's message. Returns whether the client came to hold a value that decodes.
pub fn run(bytes: &[u8]) -> bool {
    let Ok(message @ ToClient::Shared(..)) = control::parse(bytes) else { return false };
    let mut fixture = Fixture::new(&arena(Mode::Free), RoomSettings::default(), 1);
    if let Err(farewell) = fixture.players[0].session.receive_message(message) {
        assert_plain(&farewell.to_string());
    }
    (0..20).for_each(|_| _ = fixture.play(0));
    let values = fixture.players[0].session.shared();
    values.all::<Name>().for_each(drop);
    for (_, entry) in values.entries() {
        decode_value::<Vec<Tree>>(&entry.bytes);
        through_a_token(&foretick_web::hidden::to_json(&entry.bytes));
    }
    values.get::<Tree>(Owner::Room).is_some()
}

/// A claim that a token can hold comes out as it went in.
fn through_a_token(claim: &serde_json::Value) {
    let mut pass = Pass::new("ada");
    pass.claims.set("claim", claim);
    let signer = TokenSigner::secret(SECRET).expect("it is long enough");
    let key = TokenKey::secret(SECRET).expect("it is long enough");
    // JSON that is nested deeply enough is refused.
    if let Ok(token) = signer.sign(&pass, "room", UNIX_EPOCH + Duration::from_secs(60))
        && let Ok(read) = key.verify(&token, "room", UNIX_EPOCH)
    {
        assert_eq!(read.claims.get::<serde_json::Value>("claim").as_ref(), Some(claim));
    }
}

/// A value that is set, and one that is removed.
pub fn seeds() -> Vec<Vec<u8>> {
    let named = Tree::Named { text: "é".into(), rest: Some(Box::new(Tree::Pair(-7, 0.5))) };
    let tree = Tree::Many(vec![Tree::Leaf, named], [(PlayerId(1), true)].into());
    let set = (SharedKey::new(Owner::Room, "Tree"), record::encode_named(&tree).ok());
    let removed = (SharedKey::new(PlayerId(1).into(), "Name"), None);
    vec![record::encode(&ToClient::Shared(Tick(1), vec![set, removed])).expect("it is plain data")]
}
