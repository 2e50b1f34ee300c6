//! A few threads that share a list of tasks, to which each task can add more.

use super::lock;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

const BETWEEN_ASKS: Duration = Duration::from_millis(50);

type Task<'a> = Box<dyn FnOnce(&Crew<'a>) -> io::Result<()> + Send + 'a>;

#[derive(Default)]
pub struct Crew<'a> {
    board: Mutex<Board<'a>>,
    has_work: Condvar,
    is_done: Condvar,
    halted: AtomicBool,
}

#[derive(Default)]
struct Board<'a> {
    waiting: Vec<Task<'a>>,
    unfinished: usize,
    failure: Option<io::Error>,
}

impl<'a> Crew<'a> {
    /// Runs `lead` on this thread, and returns once all tasks are done too. The first error ends
    /// them all, and so does `stopped`.
    pub fn run(
        stopped: &dyn Fn() -> bool,
        lead: &mut dyn FnMut(&Crew<'a>) -> io::Result<()>,
    ) -> io::Result<()> {
        let crew = Crew::default();
        let size = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
        thread::scope(|scope| {
            let hire = |_| {
                thread::Builder::new().name("crew".into()).spawn_scoped(scope, || crew.work())?;
                Ok(())
            };
            let done = (0..size).try_for_each(hire).and_then(|()| lead(&crew));
            let done = done.and_then(|()| crew.wait(stopped));
            let _board = lock(&crew.board);
            crew.halted.store(true, Relaxed);
            crew.has_work.notify_all();
            done
        })
    }

    pub fn add(&self, task: impl FnOnce(&Crew<'a>) -> io::Result<()> + Send + 'a) {
        let mut board = lock(&self.board);
        board.waiting.push(Box::new(task));
        board.unfinished += 1;
        self.has_work.notify_one();
    }

    /// A long task asks this now and then.
    pub fn is_halted(&self) -> bool {
        self.halted.load(Relaxed)
    }

    fn wait(&self, stopped: &dyn Fn() -> bool) -> io::Result<()> {
        let is_busy = |board: &mut Board| board.unfinished > 0 && board.failure.is_none();
        while !stopped() {
            let waited = self.is_done.wait_timeout_while(lock(&self.board), BETWEEN_ASKS, is_busy);
            let (mut board, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            if !wait.timed_out() {
                return board.failure.take().map_or(Ok(()), Err);
            }
        }
        Err(io::ErrorKind::Interrupted.into())
    }

    fn work(&self) {
        while let Some(task) = self.next() {
            let failure = task(self).err();
            let mut board = lock(&self.board);
            board.unfinished -= 1;
            board.failure = board.failure.take().or(failure);
            if board.unfinished == 0 || board.failure.is_some() {
                self.is_done.notify_one();
            }
        }
    }

    fn next(&self) -> Option<Task<'a>> {
        let is_idle = |board: &mut Board| board.waiting.is_empty() && !self.is_halted();
        let board = self.has_work.wait_while(lock(&self.board), is_idle);
        board.unwrap_or_else(PoisonError::into_inner).waiting.pop().filter(|_| !self.is_halted())
    }
}
