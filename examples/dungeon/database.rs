//! Characters and bans, in SQLite.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use tokio::sync::Mutex;

use crate::game::Character;
use crate::rules::{Ban, Load, Save};

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS characters (name TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS bans (name TEXT PRIMARY KEY);";

#[derive(Clone)]
pub struct Database(Arc<Mutex<Connection>>);

impl Database {
    pub fn open(path: &Path) -> Result<Self, String> {
        let opened = Connection::open(path).and_then(|db| db.execute_batch(TABLES).map(|()| db));
        let connection =
            opened.map_err(|error| format!("cannot use {}: {error}", path.display()))?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    /// tokio's lock is first come, first served, so a load never overtakes an earlier save.
    async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let connection = self.0.lock_owned().await;
        Ok(tokio::task::spawn_blocking(move || work(&connection)).await??)
    }

    pub async fn load(self, Load { name }: Load) -> Result<Character> {
        let sql = "SELECT json FROM characters WHERE name = ?";
        let json: Option<String> =
            self.run(move |db| db.query_row(sql, [name], |row| row.get(0)).optional()).await?;
        Ok(json.map_or(Ok(Character::default()), |json| serde_json::from_str(&json))?)
    }

    pub async fn save(self, Save { name, character }: Save) -> Result<()> {
        let json = serde_json::to_string(&character)?;
        self.run(move |db| {
            db.execute("REPLACE INTO characters VALUES (?, ?)", [name, json]).map(drop)
        })
        .await
    }

    pub async fn ban(self, Ban { name }: Ban) -> Result<()> {
        self.run(move |db| db.execute("REPLACE INTO bans VALUES (?)", [name]).map(drop)).await
    }

    pub async fn check_ban(self, name: String) -> Result<()> {
        let is_banned =
            self.run(move |db| db.prepare("SELECT 1 FROM bans WHERE name = ?")?.exists([name]));
        anyhow::ensure!(!is_banned.await?, "you are banned from this dungeon");
        Ok(())
    }
}
