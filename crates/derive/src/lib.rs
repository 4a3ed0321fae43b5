//! The derive macro that declares Foretick's replicated fields.

mod expand;
mod field;
#[cfg(any(test, doctest))]
mod mistakes;
mod stand_in;

use proc_macro::TokenStream;

/// Declares how each field of a struct or an enum is replicated, with `#[net(...)]`.
///
/// The page of [the trait](trait.Replicate.html) lists the keys, and the types that a field can have.
#[proc_macro_derive(Replicate, attributes(net))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    let refuse = |error: syn::Error| {
        error.into_compile_error().into_iter().chain(stand_in::implementations(&input)).collect()
    };
    expand::replicate(&input).unwrap_or_else(refuse).into()
}
