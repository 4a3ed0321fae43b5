//! Reads and checks one field's `#[net(...)]` attribute.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Result};

const KEYS: &str = "precision, view, min, max, angle, position, owner, step, press or skip";

/// A field and what its attribute says.
#[derive(Default)]
pub struct Declared {
    precision: Option<Expr>,
    view: Option<Expr>,
    min: Option<Expr>,
    max: Option<Expr>,
    angle: bool,
    position: bool,
    owner: bool,
    step: bool,
    press: bool,
    pub skip: bool,
}

impl Declared {
    pub fn parse(field: &syn::Field) -> Result<Self> {
        let mut this = Self::default();
        for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("net")) {
            attribute.parse_nested_meta(|meta| {
                let key = meta.path.get_ident().map(ToString::to_string).unwrap_or_default();
                let number = || match meta.value() {
                    Ok(value) => value.parse().map(Some),
                    Err(_) => Err(meta.error(format!("`{key}` takes a number: `{key} = 0.01`"))),
                };
                match key.as_str() {
                    "precision" => this.precision = number()?,
                    "view" => this.view = number()?,
                    "min" => this.min = number()?,
                    "max" => this.max = number()?,
                    "angle" => this.angle = true,
                    "position" => this.position = true,
                    "owner" => this.owner = true,
                    "step" => this.step = true,
                    "press" => this.press = true,
                    "skip" => this.skip = true,
                    _ => return Err(meta.error(format!("unknown key `{key}`: expected {KEYS}"))),
                }
                Ok(())
            })?;
        }
        match this.contradiction() {
            Some(message) => Err(Error::new(field.ty.span(), message)),
            None => Ok(this),
        }
    }

    fn contradiction(&self) -> Option<&'static str> {
        if self.precision.is_none() && (self.view.is_some() || self.angle) {
            Some("`view` and `angle` go with a `precision`, such as `precision = 0.01`")
        } else if self.owner && self.view.is_some() {
            Some("onlookers never get an `owner` field, so it has no `view`")
        } else if self.owner && self.position {
            Some("onlookers need the `position`, so it cannot be `owner`")
        } else {
            None
        }
    }

    /// An expression for the field's `Spec`, evaluated at compile time.
    pub fn spec(&self, ty: &syn::Type) -> TokenStream {
        let Self { angle, position, owner, step, press, .. } = self;
        let grid = self.precision.as_ref().map(|precision| {
            let view = self.view.as_ref().unwrap_or(precision);
            quote!(.grid((#precision) as f64, (#view) as f64, #angle))
        });
        let limit =
            |limit: &Option<Expr>, open| limit.as_ref().map_or(open, |n| quote!((#n) as f64));
        let (min, max) = (limit(&self.min, quote!(f64::MIN)), limit(&self.max, quote!(f64::MAX)));
        quote_spanned! {ty.span()=>
            const {
                ::foretick::derive::Spec::PLAIN
                    .flags([#step, #owner, #press, #position]) #grid .range(#min, #max)
            }
        }
    }

    /// Compile-time checks that the attribute suits the field's type.
    pub fn checks(&self, name: &str, ty: &syn::Type) -> TokenStream {
        let check = |holds: TokenStream, problem: &str| {
            let message = format!("field `{name}` {problem}");
            quote_spanned!(ty.span()=> const _: () = ::core::assert!(#holds, #message);)
        };
        let is = quote_spanned!(ty.span()=> <#ty as ::foretick::derive::Field>);
        let mut checks = match self.precision {
            Some(_) => check(quote!(#is::FLOAT), "holds no floats, so it takes no `precision`"),
            None => check(
                quote!(!#is::FLOAT),
                "holds floats: add #[net(precision = 0.001)], or the grid that it needs",
            ),
        };
        if self.position {
            checks.extend(check(
                quote!(#is::VECTOR),
                "is a `position`, so it must be a 2D or 3D vector",
            ));
        }
        if self.press {
            checks.extend(check(quote!(#is::BUTTON), "is a `press`, so it must be a bool"));
        }
        let spec = self.spec(ty);
        checks.extend(quote!(const _: ::foretick::derive::Spec = #spec;));
        checks
    }
}
