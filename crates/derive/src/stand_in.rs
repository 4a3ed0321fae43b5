//! What a type gets when its declaration is wrong.

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

/// Implementations that never run, since they stand beside a compile error. Without them, every
/// use of the type would add an error of its own and bury the one that matters.
pub fn implementations(input: &DeriveInput) -> TokenStream {
    let (name, (parameters, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    let bounds = bounds.into_iter().flat_map(|bounds| &bounds.predicates);
    let mut bounds = quote!(where #(#bounds,)*);
    if !input.generics.params.is_empty() {
        bounds.extend(quote!(Self: Clone + ::core::fmt::Debug + PartialEq + Send + Sync + 'static));
    }
    let (lanes, never) = (quote!(::std::vec::Vec<::foretick::derive::Lane>), quote!({ loop {} }));
    quote! {
        impl #parameters ::foretick::Replicate for #name #arguments #bounds {
            const KINDS: usize = 1;
            const MOST_LANES: usize = 0;
            fn describe() -> ::std::vec::Vec<(&'static str, #lanes)> #never
            fn types() -> ::std::vec::Vec<::foretick::derive::Type> #never
            fn numbers(&self, _: &mut impl FnMut(f64)) {}
            fn kind(&self) -> usize #never
            fn pack(&self, _: &mut impl FnMut(i32)) {}
            fn unpack(_: usize, _: &mut impl FnMut() -> f64) -> Self #never
            fn position(&self) -> ::core::option::Option<::foretick::glam::DVec3> #never
        }

        impl #parameters ::foretick::derive::Struct for #name #arguments #bounds {}

        impl #parameters ::foretick::derive::Field for #name #arguments #bounds {
            const LANES: usize = 0;
            fn declared() -> ::foretick::derive::Type #never
            fn describe(_: &str, _: ::foretick::derive::Spec, _: &mut #lanes) {}
            fn pack(&self, _: ::foretick::derive::Spec, _: &mut impl FnMut(i32)) {}
            fn unpack(_: ::foretick::derive::Spec, _: &mut impl FnMut() -> f64) -> Self #never
        }
    }
}
