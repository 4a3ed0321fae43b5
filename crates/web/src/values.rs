//! Shared values as a page reads them. They hold the names of their fields, so no type is needed.

use foretick_shared_sim::game::decode_value;
use foretick_shared_sim::{Owner, SharedKey, SharedValues};
use serde_json::Value;

/// A value as serde would write it. One that JSON cannot hold, such as a map with tuples for keys, is null.
pub fn to_json(bytes: &[u8]) -> Value {
    decode_value::<rmpv::Value>(bytes)
        .and_then(|value| serde_json::to_value(value).ok())
        .unwrap_or_default()
}

/// The values of the type with this name, of one owner or of all.
pub fn find(values: &SharedValues, name: &str, owner: Option<Owner>) -> Vec<(Owner, Value)> {
    match owner {
        Some(owner) => Vec::from_iter(
            values.entry(&SharedKey::new(owner, name)).map(|entry| (owner, to_json(&entry.bytes))),
        ),
        None => {
            let named = values.entries().filter(|(key, _)| key.name() == name);
            named.map(|(key, entry)| (key.owner, to_json(&entry.bytes))).collect()
        }
    }
}

#[test]
fn a_value_looks_as_serde_json_would_write_it() {
    #[derive(serde::Serialize)]
    enum Item {
        Key,
        Gold(u64),
        Sword { name: String, edge: Option<f64> },
    }
    let items = vec![Item::Key, Item::Gold(7), Item::Sword { name: "é".into(), edge: Some(0.25) }];
    let value = std::collections::BTreeMap::from([(foretick::PlayerId(3), items)]);
    let bytes = foretick::record::encode_named(&value).unwrap();
    assert_eq!(to_json(&bytes), serde_json::to_value(value).unwrap());
}
