//! The derive macro that declares Foretick's replicated fields.

mod expand;
mod field;

use proc_macro::TokenStream;

/// Declares how each field of a struct or an enum is replicated, with `#[net(...)]`.
#[proc_macro_derive(Replicate, attributes(net))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    expand::replicate(&syn::parse_macro_input!(input as syn::DeriveInput))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
