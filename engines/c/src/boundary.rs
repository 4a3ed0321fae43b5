//! The functions of the header. Each pointer is null, or valid as the header says: that is all that they assume.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::OnceLock;

use foretick::engine::dynamic::{AnyGame, MAX_LANES, Start, panic_text, serde_json};
use foretick::engine::options::Options;
use foretick::{ConnectSettings, EntityId, Owner, PlayerId};

use crate::declarations;
use crate::instance::{Frame, Instance, Lent, Notice};
use crate::library::{Code, Library, Outcome, unknown};

/// Set by the first of the functions that `export!` defines. The game cannot be a symbol of its own: Mono would
/// resolve that to another game's library in the same process.
static LIBRARY: OnceLock<Library> = OnceLock::new();

fn library(game: fn() -> AnyGame) -> &'static Library {
    LIBRARY.get_or_init(|| Library::new(game()))
}

fn with<T>(handle: u64, call: impl FnOnce(&Library, &mut Instance) -> Outcome<T>) -> Outcome<T> {
    let library = LIBRARY.get().ok_or_else(|| unknown(handle))?;
    library.with(handle, |instance| call(library, instance))
}

thread_local! {
    static ERROR: RefCell<Lent> = RefCell::default();
}

/// Runs the body of a function, and keeps its error or its panic for `foretick_error`.
fn guard(body: impl FnOnce() -> Outcome) -> i32 {
    let outcome = catch_unwind(AssertUnwindSafe(body));
    let Err((code, text)) = outcome.unwrap_or_else(|panic| Err((Code::Panic, panic_text(&*panic))))
    else {
        return 0;
    };
    // A thread that is ending may have dropped its text already.
    ERROR.try_with(|error| error.borrow_mut().set(text)).ok();
    code as i32
}

fn argument(text: impl ToString) -> (Code, String) {
    (Code::Argument, text.to_string())
}

fn non_null<T>(pointer: *const T, name: &str) -> Outcome<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or_else(|| argument(format!("`{name}` is null")))
}

/// # Safety
/// `text` is null, or ends with a zero.
unsafe fn read_text(text: *const c_char, name: &str) -> Outcome<String> {
    let text = unsafe { CStr::from_ptr(non_null(text, name)?.as_ptr()) }.to_str();
    text.map(Into::into).map_err(|_| argument(format!("`{name}` is not UTF-8")))
}

/// Checks `out` before it runs `body`, so that no result is lost.
///
/// # Safety
/// `out` is null, or has room for a `T`.
unsafe fn answer<T>(out: *mut T, name: &str, body: impl FnOnce() -> Outcome<T>) -> i32 {
    guard(|| {
        let out = non_null(out, name)?;
        body().map(|value| unsafe { out.write_unaligned(value) })
    })
}

/// The header's `foretick_options`.
#[repr(C)]
pub struct RawOptions {
    late_percent: f64,
    starved_percent: f64,
    input_delay: u32,
    smoothing_ms: u32,
    texts: [*const c_char; 9],
    spectator: u8,
}

#[unsafe(no_mangle)]
extern "C" fn foretick_error() -> *const c_char {
    ERROR.try_with(|error| error.borrow().get()).unwrap_or(c"".as_ptr())
}

/// # Safety
/// As the header says.
pub unsafe fn join(
    game: fn() -> AnyGame,
    build: u64,
    options: *const RawOptions,
    out: *mut u64,
) -> i32 {
    let join = || {
        // Another build's options may have another size.
        library(game).check_build(build)?;
        let raw = unsafe { non_null(options, "options")?.read_unaligned() };
        let text = |at: usize, name| match raw.texts[at] {
            text if text.is_null() => Ok(String::new()),
            text => unsafe { read_text(text, name) },
        };
        let options = Options {
            address: text(0, "address")?,
            room: text(1, "room")?,
            name: text(2, "name")?,
            token: text(3, "token")?,
            fingerprint: text(4, "fingerprint")?,
            authority: text(5, "authority")?,
            cache: text(6, "cache")?,
            link: text(7, "link")?,
            websocket: text(8, "websocket")?,
            spectator: raw.spectator != 0,
            input_delay: raw.input_delay,
            smoothing_ms: raw.smoothing_ms,
            late_percent: raw.late_percent,
            starved_percent: raw.starved_percent,
        };
        library(game)
            .start(Start::Join(ConnectSettings::try_from(options).map_err(argument)?.into()))
    };
    unsafe { answer(out, "match", join) }
}

/// # Safety
/// As the header says.
pub unsafe fn replay(game: fn() -> AnyGame, build: u64, file: *const c_char, out: *mut u64) -> i32 {
    let open = || {
        library(game).check_build(build)?;
        library(game).start(Start::Replay(unsafe { read_text(file, "file") }?.into()))
    };
    unsafe { answer(out, "match", open) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn foretick_update(handle: u64, input: *const u8, out: *mut Frame) -> i32 {
    let update = || {
        with(handle, |library, instance| {
            let (input, mut lanes) = (non_null(input, "input")?, [0.0; MAX_LANES]);
            // One number at a time, since the padding between them may be uninitialised.
            for scalar in &library.input {
                let mut bytes = [0; 8];
                unsafe {
                    input.as_ptr().add(scalar.offset).copy_to(bytes.as_mut_ptr(), scalar.size)
                };
                scalar.read(bytes, &mut lanes).map_err(argument)?;
            }
            Ok(instance.update(library, &lanes))
        })
    };
    unsafe { answer(out, "frame", update) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn foretick_poll(handle: u64, out: *mut Notice) -> i32 {
    unsafe { answer(out, "notice", || with(handle, |_, instance| Ok(instance.poll()))) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn foretick_send(handle: u64, json: *const c_char) -> i32 {
    guard(|| {
        let event = serde_json::from_str(&unsafe { read_text(json, "json") }?)
            .map_err(|error| argument(format!("the event is not JSON: {error}")))?;
        with(handle, |_, instance| instance.played.send(event).map_err(|why| (Code::Refused, why)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn foretick_shared(
    handle: u64,
    owner: u32,
    id: u64,
    name: *const c_char,
    out: *mut *const c_char,
) -> i32 {
    let find = || {
        let owner = match (owner, u32::try_from(id)) {
            (0, _) => Owner::Room,
            (1, Ok(player)) => Owner::Player(PlayerId(player)),
            (2, _) => Owner::Entity(EntityId(id)),
            _ => return Err(argument(format!("there is no owner {id} of type {owner}"))),
        };
        let name = unsafe { read_text(name, "name") }?;
        with(handle, |_, instance| Ok(instance.shared.set(instance.played.shared(owner, &name))))
    };
    unsafe { answer(out, "json", find) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn foretick_setup(handle: u64, out: *mut *const c_char) -> i32 {
    let unpack = || {
        with(handle, |_, instance| {
            Ok(instance.setup.set(instance.played.setup().map_err(|why| (Code::Refused, why))?))
        })
    };
    unsafe { answer(out, "json", unpack) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn foretick_figures(handle: u64, out: *mut [f64; 13]) -> i32 {
    let read = || {
        let figures = with(handle, |_, instance| Ok(instance.played.figures()))?;
        Ok(declarations::figures(&figures).map(|(_, figure)| figure))
    };
    unsafe { answer(out, "figures", read) }
}

#[unsafe(no_mangle)]
extern "C" fn foretick_seek(handle: u64, seconds: f64, speed: f64) -> i32 {
    guard(|| {
        with(handle, |_, instance| {
            instance.played.seek(seconds, speed);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn foretick_close(handle: u64) -> i32 {
    guard(|| LIBRARY.get().ok_or_else(|| unknown(handle))?.close(handle))
}

/// For `foretick-bindings`, and not in the header. The text lasts until this thread calls it again.
///
/// # Safety
/// Each pointer is null or valid.
pub unsafe fn bindings(
    game: fn() -> AnyGame,
    extension: *const c_char,
    name: *const c_char,
    out: *mut *const c_char,
) -> i32 {
    thread_local!(static TEXT: RefCell<Lent> = RefCell::default());
    let write = || {
        let (extension, name) =
            unsafe { (read_text(extension, "extension")?, read_text(name, "name")?) };
        let text = library(game).bindings(&extension, &name)?;
        Ok(TEXT.with_borrow_mut(|lent| lent.set(text)))
    };
    unsafe { answer(out, "text", write) }
}
