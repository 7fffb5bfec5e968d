//! The conversions of C's `printf` that OCaml formats numbers with.

/// `%[flags][width][.precision]conversion`, and nothing around it.
pub(super) struct Format<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

impl<'a> Format<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok()?.strip_prefix('%')?;
        let conversion = text.chars().last()?;
        let text = text.strip_suffix(conversion)?;
        let text = text.trim_end_matches(['l', 'L', 'n']);
        let sizes = text.trim_start_matches(['-', '+', ' ', '0']);
        let size = |digits: &str| match digits {
            "" => Some(0),
            _ => digits.parse::<u8>().ok().map(usize::from),
        };
        let (width, precision) = match sizes.split_once('.') {
            Some((width, precision)) => (size(width)?, Some(size(precision)?)),
            None => (size(sizes)?, None),
        };
        Some(Self {
            flags: text.strip_suffix(sizes)?,
            width,
            precision,
            conversion,
        })
    }

    /// Formats a sign-extended integer of so many `bits`.
    pub(super) fn integer(&self, n: i64, bits: u32) -> Option<String> {
        let unsigned = n as u64 & (u64::MAX >> (64 - bits));
        let (sign, digits) = match self.conversion {
            'd' | 'i' => (self.sign(n < 0), n.unsigned_abs().to_string()),
            'u' => ("", unsigned.to_string()),
            'x' => ("", format!("{unsigned:x}")),
            'X' => ("", format!("{unsigned:X}")),
            'o' => ("", format!("{unsigned:o}")),
            _ => return None,
        };
        let least = self.precision.unwrap_or(1);
        let digits = format!("{:0>least$}", digits.trim_start_matches('0'));
        Some(self.pad(sign, &digits, self.precision.is_none()))
    }

    pub(super) fn float(&self, x: f64) -> Option<String> {
        let (size, precision) = (x.abs(), self.precision.unwrap_or(6));
        let digits = match self.conversion {
            'e' | 'f' | 'g' if x.is_nan() => "nan".into(),
            'e' | 'f' | 'g' if x.is_infinite() => "inf".into(),
            'f' => format!("{size:.precision$}"),
            'e' => {
                let (mantissa, exponent) = scientific(size, precision)?;
                format!("{mantissa}e{exponent:+03}")
            }
            'g' => {
                let decimals = precision.saturating_sub(1);
                let (mantissa, exponent) = scientific(size, decimals)?;
                match usize::try_from(decimals as i32 - exponent) {
                    Ok(decimals) if exponent >= -4 => trimmed(&format!("{size:.decimals$}")).into(),
                    _ => format!("{}e{exponent:+03}", trimmed(&mantissa)),
                }
            }
            _ => return None,
        };
        Some(self.pad(self.sign(x.is_sign_negative()), &digits, x.is_finite()))
    }

    fn sign(&self, negative: bool) -> &'static str {
        if negative {
            return "-";
        }
        let mut signs = ["+", " "].into_iter();
        signs.find(|sign| self.flags.contains(sign)).unwrap_or("")
    }

    fn pad(&self, sign: &str, digits: &str, may_fill_with_zeros: bool) -> String {
        let missing = self.width.saturating_sub(sign.len() + digits.len());
        if self.flags.contains('-') {
            [sign, digits, &" ".repeat(missing)].concat()
        } else if self.flags.contains('0') && may_fill_with_zeros {
            [sign, &"0".repeat(missing), digits].concat()
        } else {
            [&" ".repeat(missing), sign, digits].concat()
        }
    }
}

fn scientific(x: f64, decimals: usize) -> Option<(String, i32)> {
    let text = format!("{x:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e')?;
    Some((mantissa.into(), exponent.parse().ok()?))
}

fn trimmed(digits: &str) -> &str {
    if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.')
    } else {
        digits
    }
}
