//! Just enough protobuf to pick fields out of agy's blobs. Reading stops at the first bad byte.

#[derive(Clone, Copy, Default)]
pub struct Message<'a>(pub &'a [u8]);

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(
        bytes
            .split_off(..length)?
            .iter()
            .rev()
            .fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)),
    )
}

impl<'a> Message<'a> {
    fn fields(self, number: u64) -> impl Iterator<Item = Field<'a>> {
        let mut rest = self.0;
        let next = move || {
            let key = varint(&mut rest)?;
            let length = match key & 7 {
                0 => return Some((key >> 3, Field::Number(varint(&mut rest)?))),
                1 => 8,
                2 => varint(&mut rest)?.try_into().ok()?,
                5 => 4,
                _ => return None,
            };
            Some((key >> 3, Field::Bytes(rest.split_off(..length)?)))
        };
        std::iter::from_fn(next)
            .fuse()
            .filter(move |(found, _)| *found == number)
            .map(|(_, field)| field)
    }

    pub fn all(self, number: u64) -> impl Iterator<Item = Message<'a>> {
        self.fields(number).filter_map(|field| {
            if let Field::Bytes(bytes) = field { Some(Message(bytes)) } else { None }
        })
    }

    /// The field at the end of a path of field numbers; empty if it is absent.
    pub fn at(self, path: &[u64]) -> Message<'a> {
        path.iter().fold(self, |message, &number| message.all(number).next().unwrap_or_default())
    }

    pub fn text(self, path: &[u64]) -> String {
        String::from_utf8_lossy(self.at(path).0).into_owned()
    }

    pub fn number(self, number: u64) -> Option<u64> {
        self.fields(number)
            .find_map(|field| if let Field::Number(value) = field { Some(value) } else { None })
    }
}
