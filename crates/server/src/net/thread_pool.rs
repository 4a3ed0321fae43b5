//! The threads that rooms run on.
//!
//! Each waits for another room when its own has closed. Allocators keep a pool for each thread, and
//! with a new thread for every room, every pool would in time grow to a room's size.

use std::io;
use std::sync::{Arc, Mutex, mpsc};

use crate::lock;

type Job = Box<dyn FnOnce() + Send>;

/// Dropping it ends the threads that are idle, and the others once they are.
#[derive(Default)]
pub struct ThreadPool {
    idle: Arc<Mutex<Vec<mpsc::Sender<Job>>>>,
}

impl ThreadPool {
    /// Runs `job` on the thread that was last busy, or on a new one if none is idle.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        if let Some(thread) = lock(&self.idle).pop() {
            return thread.send(Box::new(job)).map_err(|_| io::ErrorKind::BrokenPipe.into());
        }
        let idle = Arc::downgrade(&self.idle);
        let next = move || {
            let (sender, jobs) = mpsc::channel();
            lock(&*idle.upgrade()?).push(sender);
            jobs.recv().ok()
        };
        let work = move || {
            job();
            std::iter::from_fn(next).for_each(|job| job());
        };
        std::thread::Builder::new().name("foretick-room".into()).spawn(work).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_thread_takes_the_next_job_and_a_busy_one_does_not() {
        let (pool, (report, threads), (release, held)) =
            (ThreadPool::default(), mpsc::channel(), mpsc::channel::<()>());
        let job = || {
            let report = report.clone();
            move || report.send(std::thread::current().id()).unwrap()
        };
        pool.run(job()).unwrap();
        let first = threads.recv().unwrap();
        while lock(&pool.idle).is_empty() {
            std::thread::yield_now();
        }
        let second = job();
        pool.run(move || _ = (second(), held.recv())).unwrap();
        assert_eq!(threads.recv().unwrap(), first);
        pool.run(job()).unwrap();
        assert_ne!(threads.recv().unwrap(), first);
        drop(release);
    }
}
