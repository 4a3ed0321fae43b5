//! The mistakes that newcomers make, and what each is told.

/// A pair of doctests for a mistake that only the compiler can find. The two differ in that
/// mistake alone, so the one that must fail cannot fail for some other reason.
macro_rules! refused {
    ($($name:ident: $wrong:literal => $right:literal,)*) => {$(
        #[doc = refused!("compile_fail", $wrong)]
        #[doc = refused!("", $right)]
        mod $name {}
    )*};
    ($fence:literal, $item:literal) => {
        concat!(
            "```", $fence, "\n",
            "extern crate foretick_shared_sim as foretick;\n",
            "#[derive(Clone, Debug, Default, PartialEq, foretick::Replicate)]\n",
            $item, "\n",
            "fn input<I: foretick::derive::Struct>() {}\n",
            "fn main() { input::<Input>(); foretick_proto::input_log::PackedInput::pack(&Input::default()); }\n",
            "```\n",
        )
    };
}

refused! {
    float_without_precision: "struct Input(f32);" => "struct Input(#[net(precision = 0.1)] f32);",
    integer_with_precision: "struct Input(#[net(precision = 1)] u8);" => "struct Input(u8);",
    string: "struct Input(String);" => "struct Input(#[net(skip)] String);",
    vec: "struct Input(Vec<u8>);" => "struct Input([u8; 4]);",
    press_on_a_float:
        "struct Input(#[net(press, precision = 1)] f32);" => "struct Input(#[net(press)] bool);",
    position_on_a_float:
        "struct Input(#[net(position, precision = 1)] f32);"
        => "struct Input(#[net(position, precision = 1)] foretick::glam::Vec2);",
    view_finer_than_precision:
        "struct Input(#[net(precision = 0.1, view = 0.01)] f32);"
        => "struct Input(#[net(precision = 0.01, view = 0.1)] f32);",
    empty_range:
        "struct Input(#[net(min = 2, max = 1)] u8);" => "struct Input(#[net(min = 1, max = 2)] u8);",
    enum_as_input: "enum Input { #[default] Left, Right }" => "struct Input { left: bool }",
    input_too_large: "struct Input([u8; 25]);" => "struct Input([u8; 24]);",
    state_too_large:
        "struct Input; #[derive(Clone, Debug, PartialEq, foretick::Replicate)] struct Big([u8; 65]);"
        => "struct Input; #[derive(Clone, Debug, PartialEq, foretick::Replicate)] struct Big([u8; 64]);",
}

#[cfg(test)]
mod tests {
    use crate::expand::replicate;

    fn errors(source: &str) -> Vec<String> {
        let errors = replicate(&syn::parse_str(source).unwrap()).unwrap_err().into_iter();
        errors.map(|error| error.to_string()).collect()
    }

    #[test]
    fn each_mistake_gets_one_error_that_says_what_to_do() {
        for (source, message) in [
            ("struct A { #[net(precison = 1)] a: f32 }", "expected precision, view"),
            ("struct A { #[net(precision)] a: f32 }", "takes a number"),
            ("struct A { #[net(max = \"1\")] a: u8 }", "takes a number"),
            ("struct A { #[net(owner = true)] a: u8 }", "takes no value"),
            ("struct A { #[net(step)] #[net(step)] a: u8 }", "given twice"),
            ("struct A { #[net(view = 1)] a: f32 }", "go with a `precision`"),
            ("struct A { #[net(owner, position)] a: Vec2 }", "cannot be `owner`"),
            ("struct A(#[net(owner, precision = 1, view = 2)] f64);", "has no `view`"),
            ("struct A(#[net(position)] Vec2, #[net(position)] Vec3);", "only one field"),
            ("struct A<T> { a: T }", "cannot be generic"),
            ("#[net(owner)] struct A { a: u8 }", "goes on a field"),
            ("enum A { #[net(owner)] B(u8) }", "goes on a field"),
            ("enum A {}", "1 to 256 variants"),
            ("union A { a: u8 }", "for a struct"),
        ] {
            let found = errors(source);
            let fits = matches!(&found[..], [only] if only.contains(message));
            assert!(fits, "{source}: {found:?}");
        }
    }

    #[test]
    fn one_build_shows_the_mistakes_of_every_field_and_variant() {
        let found = errors("enum A { B(#[net(one)] u8, u8, #[net(two)] u8), C(#[net(three)] u8) }");
        let keys: Vec<_> = found.iter().filter_map(|error| error.split('`').nth(1)).collect();
        assert_eq!(keys, ["one", "two", "three"]);
    }

    #[test]
    fn the_checks_left_to_the_compiler_name_the_field_and_the_most_telling_comes_first() {
        let source = "struct A { #[net(press)] fire: f32, #[net(precision = 2, view = 1)] x: f32 }";
        let code = replicate(&syn::parse_str(source).unwrap()).unwrap().to_string();
        let messages = ["`fire` is a `press`", "`fire` holds floats", "`x` has a `view` finer"];
        let places = messages.map(|message| code.find(message).expect(message));
        assert!(places.is_sorted());
    }
}
