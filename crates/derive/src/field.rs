//! Reads and checks one field's `#[net(...)]` attribute.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, Lit, Result, Token};

const KEYS: &str = "precision, view, min, max, angle, position, owner, step, press or skip";

/// A field and what its attribute says.
#[derive(Default)]
pub struct Declared {
    precision: Option<Expr>,
    view: Option<Expr>,
    min: Option<Expr>,
    max: Option<Expr>,
    angle: bool,
    pub position: bool,
    owner: bool,
    step: bool,
    press: bool,
    pub skip: bool,
}

impl Declared {
    pub fn parse(field: &syn::Field) -> Result<Self> {
        let (mut this, mut keys) = (Self::default(), Vec::new());
        for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("net")) {
            attribute.parse_nested_meta(|meta| {
                let key = meta.path.get_ident().map(ToString::to_string).unwrap_or_default();
                if keys.contains(&key) {
                    return Err(meta.error(format!("`{key}` is given twice")));
                }
                this.read(&key, &meta).map(|()| keys.push(key))
            })?;
        }
        match this.contradiction() {
            Some(message) => Err(Error::new_spanned(&field.ty, message)),
            None => Ok(this),
        }
    }

    fn read(&mut self, key: &str, meta: &ParseNestedMeta) -> Result<()> {
        let number = || match meta.value().and_then(|value| value.parse()) {
            Ok(Expr::Lit(ExprLit { lit: Lit::Str(_) | Lit::Bool(_), .. })) | Err(_) => Err(
                Error::new_spanned(&meta.path, format!("`{key}` takes a number: `{key} = 0.01`")),
            ),
            Ok(number) => Ok(Some(number)),
        };
        let flag = || match meta.input.is_empty() || meta.input.peek(Token![,]) {
            true => Ok(true),
            false => Err(meta.error(format!("`{key}` takes no value: write `#[net({key})]`"))),
        };
        match key {
            "precision" => self.precision = number()?,
            "view" => self.view = number()?,
            "min" => self.min = number()?,
            "max" => self.max = number()?,
            "angle" => self.angle = flag()?,
            "position" => self.position = flag()?,
            "owner" => self.owner = flag()?,
            "step" => self.step = flag()?,
            "press" => self.press = flag()?,
            "skip" => self.skip = flag()?,
            _ => return Err(meta.error(format!("unknown key `{key}`: expected {KEYS}"))),
        }
        Ok(())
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

    /// A constant expression for the field's `Spec`.
    ///
    /// It first checks that the attribute suits the field's type. Evaluation stops at the first
    /// check that fails, so a field gets one error, and the most telling check comes first.
    pub fn spec(&self, name: &str, ty: &syn::Type) -> TokenStream {
        let is = as_field(ty);
        let mut checks = Vec::new();
        if self.press {
            checks.push((quote!(#is::BUTTON), "is a `press`, so it must be a bool"));
        }
        if self.position {
            checks.push((quote!(#is::VECTOR), "is a `position`, so it must be a 2D or 3D vector"));
        }
        checks.push(match self.precision {
            Some(_) => (
                quote!(#is::FLOAT),
                "takes no `precision`: that is for floats, and a struct declares its own fields",
            ),
            None => (
                quote!(!#is::FLOAT),
                "holds floats: add #[net(precision = 0.001)], or the grid that it needs",
            ),
        });
        if let (Some(precision), Some(view)) = (&self.precision, &self.view) {
            checks.push((
                quote!((#view) as f64 >= (#precision) as f64),
                "has a `view` finer than its `precision`: onlookers get the coarser grid, so \
                 `view` is the larger number",
            ));
        }
        let checks = checks.into_iter().map(|(holds, problem)| {
            let message = format!("field `{name}` {problem}");
            quote_spanned!(ty.span()=> ::core::assert!(#holds, #message);)
        });

        let Self { angle, position, owner, step, press, .. } = self;
        let grid = self.precision.as_ref().map(|precision| {
            let view = self.view.as_ref().unwrap_or(precision);
            quote_spanned!(ty.span()=> .grid((#precision) as f64, (#view) as f64, #angle))
        });
        let limit =
            |limit: &Option<Expr>, open| limit.as_ref().map_or(open, |n| quote!((#n) as f64));
        let (min, max) = (limit(&self.min, quote!(f64::MIN)), limit(&self.max, quote!(f64::MAX)));
        quote_spanned! {ty.span()=> {
            #(#checks)*
            ::foretick::derive::Spec::PLAIN
                .flags([#step, #owner, #press, #position]) #grid .range(#min, #max)
        }}
    }
}

pub fn as_field(ty: &syn::Type) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::foretick::derive::Field>)
}
