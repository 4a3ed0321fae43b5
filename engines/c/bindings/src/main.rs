//! Writes the C header and the C# wrapper of a game's library. The library makes both, so they match it.

use std::env::consts::DLL_PREFIX;
use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

const USAGE: &str = "Writes the C header and the C# wrapper of a game's library into a folder.

Usage: foretick-bindings LIBRARY FOLDER";

type Bindings = unsafe extern "C" fn(*const c_char, *const c_char, *mut *const c_char) -> i32;

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let outcome = match &arguments[..] {
        [library, folder] => write(library, folder),
        [flag] if flag.as_os_str() == "--help" || flag.as_os_str() == "-h" => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn write(library: &Path, folder: &Path) -> anyhow::Result<()> {
    let stem = library.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.strip_prefix(DLL_PREFIX).unwrap_or(&stem);
    for extension in ["h", "cs"] {
        let text = ask(library, extension, name).with_context(|| library.display().to_string())?;
        let file = folder.join(format!("{name}.{extension}"));
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(&file, text))
            .with_context(|| format!("cannot write {}", file.display()))?;
        println!("{}", file.display());
    }
    Ok(())
}

#[allow(unsafe_code, reason = "this is the C boundary")]
fn ask(library: &Path, extension: &str, name: &str) -> anyhow::Result<Vec<u8>> {
    let (extension, name) = (CString::new(extension)?, CString::new(name)?);
    // SAFETY: the user vouches for the library, and foretick-c gives the function this signature.
    unsafe {
        let library = libloading::Library::new(library.canonicalize()?)?;
        let bindings = library
            .get::<Bindings>(b"foretick_bindings")
            .context("it has no game: add `foretick_c::export!(YourGame);` to it")?;
        let mut text = std::ptr::null();
        ensure!(
            bindings(extension.as_ptr(), name.as_ptr(), &mut text) == 0,
            "it wrote no bindings"
        );
        Ok(CStr::from_ptr(text).to_bytes().to_vec())
    }
}
