//! What stands for `..base` with settings, which may grow.

/// `base` with these fields set, each as `field = value` or from a variable of its name.
macro_rules! changed {
    ($base:expr, $($field:ident $(= $value:expr)?),+ $(,)?) => {{
        let mut changed = $base;
        $(
            $(let $field = $value;)?
            changed.$field = $field;
        )+
        changed
    }};
}
