//! Writes the `Replicate` and `Field` implementations.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Attribute, Data, DeriveInput, Error, Fields, Ident, Result};

use crate::field::{Declared, as_field};

/// The code for one struct or variant, in pieces.
#[derive(Default)]
struct Kind {
    name: String,
    /// Binds each replicated field to a local name.
    pattern: TokenStream,
    lanes: TokenStream,
    describe: TokenStream,
    declared: TokenStream,
    numbers: TokenStream,
    pack: TokenStream,
    unpack: TokenStream,
    place: TokenStream,
    /// Each field's `Spec`, and the checks.
    constants: TokenStream,
}

impl Kind {
    fn new(number: usize, name: &Ident, path: &TokenStream, fields: &Fields) -> Result<Self> {
        let mut kind = Kind {
            name: name.to_string(),
            lanes: quote!(0),
            place: quote!(None),
            ..Kind::default()
        };
        let (mut bindings, mut values, mut types) = (Vec::new(), Vec::new(), Vec::new());
        let declared = all(fields.iter().map(Declared::parse))?;
        let mut positions = fields.iter().zip(&declared).filter(|(_, declared)| declared.position);
        if let Some((field, _)) = positions.nth(1) {
            return Err(Error::new_spanned(&field.ty, "only one field can be the `position`"));
        }
        for (index, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let declared = &declared[index];
            if declared.skip {
                values.push(quote!(#member: ::core::default::Default::default()));
                continue;
            }
            let (ty, local) = (&field.ty, format_ident!("field_{index}"));
            let label = field.ident.as_ref().map_or(index.to_string(), ToString::to_string);
            // A lone unnamed field adds nothing to the paths of its lanes.
            let part = if field.ident.is_none() && fields.len() == 1 { "" } else { &label };
            let (is, spec) = (as_field(ty), format_ident!("FORETICK_SPEC_{number}_{index}"));
            bindings.push(quote!(#member: #local));
            values.push(quote!(#member: #is::unpack(#spec, next)));
            kind.lanes.extend(quote!(+ #is::LANES));
            kind.describe.extend(quote! {
                #is::describe([name, #part].join(".").trim_matches('.'), #spec, lanes);
            });
            types.push(quote!((#label, #is::declared())));
            if part.is_empty() {
                kind.declared = quote!(#is::declared());
            }
            kind.numbers.extend(quote!(#is::numbers(#local, #spec, out);));
            kind.pack.extend(quote!(#is::pack(#local, #spec, out);));
            kind.place.extend(quote!(.or(#is::place(#local, #spec))));
            let value = declared.spec(&label, ty);
            kind.constants.extend(quote!(const #spec: ::foretick::derive::Spec = #value;));
        }
        if kind.declared.is_empty() {
            let name = &kind.name;
            kind.declared =
                quote!(::foretick::derive::Type::record(#name, ::std::vec![#(#types),*]));
        }
        kind.pattern = quote!(#path { #(#bindings,)* .. });
        kind.unpack = quote!(#path { #(#values,)* });
        let (lanes, message) = (
            &kind.lanes,
            format!(
                "`{name}` holds more than 64 numbers, counting each axis of a vector and each item of an array: split it into several entities"
            ),
        );
        kind.constants.extend(quote_spanned! {name.span()=>
            const _: () = ::core::assert!(#lanes <= ::foretick::derive::MAX_LANES, #message);
        });
        Ok(kind)
    }
}

/// Every value, or else every error, so that one build shows all the mistakes.
fn all<T>(results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut errors) = (Vec::new(), None::<Error>);
    for result in results {
        match (result, &mut errors) {
            (Ok(value), _) => values.push(value),
            (Err(error), Some(errors)) => errors.combine(error),
            (Err(error), None) => errors = Some(error),
        }
    }
    errors.map_or(Ok(values), Err)
}

fn refuse_attribute(attributes: &[Attribute]) -> Result<()> {
    match attributes.iter().find(|attribute| attribute.path().is_ident("net")) {
        Some(net) => Err(Error::new_spanned(net, "`#[net(...)]` goes on a field: move it there")),
        None => Ok(()),
    }
}

pub fn replicate(input: &DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    if !input.generics.params.is_empty() {
        let message = "a replicated type cannot be generic: give its fields concrete types";
        return Err(Error::new_spanned(&input.generics, message));
    }
    refuse_attribute(&input.attrs)?;
    let (kinds, field) = match &input.data {
        Data::Struct(data) => {
            let kind = Kind::new(0, name, &quote!(Self), &data.fields)?;
            let field = nested_struct(name, &kind);
            (vec![kind], field)
        }
        Data::Enum(data) if (1..=256).contains(&data.variants.len()) => {
            let kinds = all(data.variants.iter().enumerate().map(|(number, variant)| {
                let syn::Variant { attrs, ident, fields, .. } = variant;
                refuse_attribute(attrs)?;
                Kind::new(number, ident, &quote!(Self::#ident), fields)
            }))?;
            let fieldless = data.variants.iter().all(|variant| variant.fields.is_empty());
            let field = if fieldless { nested_enum(name, &kinds) } else { TokenStream::new() };
            (kinds, field)
        }
        _ => {
            let message = "Replicate is for a struct, or an enum of 1 to 256 variants";
            return Err(Error::new(name.span(), message));
        }
    };
    let whole = whole(name, &kinds);
    let constants = kinds.iter().map(|kind| &kind.constants);
    Ok(quote!(#[allow(clippy::all)] const _: () = { #(#constants)* #whole #field };))
}

fn whole(name: &Ident, kinds: &[Kind]) -> TokenStream {
    let count = kinds.len();
    let each = |piece: &dyn Fn(usize, &Kind) -> TokenStream| -> TokenStream {
        kinds.iter().enumerate().map(|(index, kind)| piece(index, kind)).collect()
    };
    let most = each(&|_, Kind { lanes, .. }| quote!(if #lanes > most { most = #lanes; }));
    let describe = each(&|_, Kind { name, describe, .. }| {
        quote!((#name, {
            let mut all = ::std::vec::Vec::new();
            let (name, lanes) = ("", &mut all);
            #describe
            all
        }),)
    });
    let types = each(&|_, Kind { declared, .. }| quote!(#declared,));
    let numbers = each(&|_, Kind { pattern, numbers, .. }| quote!(#pattern => { #numbers }));
    let kind = each(&|index, Kind { pattern, .. }| quote!(#pattern => #index,));
    let pack = each(&|_, Kind { pattern, pack, .. }| quote!(#pattern => { #pack }));
    let place = each(&|_, Kind { pattern, place, .. }| quote!(#pattern => #place,));
    let unpack = each(&|index, Kind { unpack, .. }| match index + 1 == count {
        true => quote!(_ => #unpack,),
        false => quote!(#index => #unpack,),
    });
    quote! {
        #[automatically_derived]
        #[allow(unused_variables, unused_mut, clippy::all)]
        impl ::foretick::Replicate for #name {
            const KINDS: usize = #count;
            const MOST_LANES: usize = { let mut most = 0; #most most };

            fn describe() -> ::std::vec::Vec<(&'static str, ::std::vec::Vec<::foretick::derive::Lane>)> {
                ::std::vec![#describe]
            }

            #[inline]
            fn kind(&self) -> usize {
                match self { #kind }
            }

            fn types() -> ::std::vec::Vec<::foretick::derive::Type> {
                ::std::vec![#types]
            }

            #[inline]
            fn numbers(&self, out: &mut impl FnMut(f64)) {
                match self { #numbers }
            }

            #[inline]
            fn pack(&self, out: &mut impl FnMut(i32)) {
                match self { #pack }
            }

            #[inline]
            fn unpack(kind: usize, next: &mut impl FnMut() -> f64) -> Self {
                match kind { #unpack }
            }

            #[inline]
            fn position(&self) -> ::core::option::Option<::foretick::glam::DVec3> {
                match self { #place }
            }
        }
    }
}

fn nested_struct(name: &Ident, Kind { describe, .. }: &Kind) -> TokenStream {
    quote! {
        #[automatically_derived]
        impl ::foretick::derive::Struct for #name {}

        #[automatically_derived]
        #[allow(unused_variables)]
        impl ::foretick::derive::Field for #name {
            const LANES: usize = <Self as ::foretick::Replicate>::MOST_LANES;

            fn describe(name: &str, spec: ::foretick::derive::Spec, lanes: &mut ::std::vec::Vec<::foretick::derive::Lane>) {
                let first = lanes.len();
                #describe
                spec.impose(&mut lanes[first..]);
            }

            #[inline]
            fn pack(&self, _: ::foretick::derive::Spec, out: &mut impl FnMut(i32)) {
                ::foretick::Replicate::pack(self, out);
            }

            fn declared() -> ::foretick::derive::Type {
                <Self as ::foretick::Replicate>::types().remove(0)
            }

            #[inline]
            fn numbers(&self, _: ::foretick::derive::Spec, out: &mut impl FnMut(f64)) {
                ::foretick::Replicate::numbers(self, out);
            }

            #[inline]
            fn unpack(_: ::foretick::derive::Spec, next: &mut impl FnMut() -> f64) -> Self {
                ::foretick::Replicate::unpack(0, next)
            }

            #[inline]
            fn place(&self, _: ::foretick::derive::Spec) -> ::core::option::Option<::foretick::glam::DVec3> {
                ::foretick::Replicate::position(self)
            }
        }
    }
}

fn nested_enum(name: &Ident, kinds: &[Kind]) -> TokenStream {
    let (label, variants) = (name.to_string(), kinds.iter().map(|kind| &kind.name));
    quote! {
        #[automatically_derived]
        impl ::foretick::derive::Field for #name {
            const LANES: usize = 1;

            fn describe(name: &str, spec: ::foretick::derive::Spec, lanes: &mut ::std::vec::Vec<::foretick::derive::Lane>) {
                let last = <Self as ::foretick::Replicate>::KINDS as i32 - 1;
                <u8 as ::foretick::derive::Field>::describe(name, spec.within(0, last), lanes);
            }

            #[inline]
            fn pack(&self, _: ::foretick::derive::Spec, out: &mut impl FnMut(i32)) {
                out(::foretick::Replicate::kind(self) as i32);
            }

            fn declared() -> ::foretick::derive::Type {
                ::foretick::derive::Type::Enum(#label, ::std::vec![#(#variants),*])
            }

            #[inline]
            fn unpack(_: ::foretick::derive::Spec, next: &mut impl FnMut() -> f64) -> Self {
                let kind = next() as usize;
                ::foretick::Replicate::unpack(kind, next)
            }
        }
    }
}
