//! Keeps a game's shared library in memory. Its threads go on for a while after the last match has been left, and an
//! engine that unloaded their code, as Godot does when it quits, would crash them.
#![allow(unsafe_code, reason = "this is the boundary with the system's loader")]

/// Has the library that holds this function stay loaded until the process ends.
pub fn keep_loaded() {
    let here = keep_loaded as fn() as *const std::ffi::c_void;
    // SAFETY: each pointer is to a local, or has come from the loader.
    #[cfg(unix)]
    unsafe {
        let mut found = std::mem::zeroed();
        if libc::dladdr(here, &mut found) != 0 {
            libc::dlopen(
                found.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
        }
    }
    // SAFETY: with these flags the name is taken as an address, and is not read.
    #[cfg(windows)]
    unsafe {
        use windows_sys::Win32::System::LibraryLoader::*;
        let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
        GetModuleHandleExW(flags, here.cast(), &mut std::ptr::null_mut());
    }
}
