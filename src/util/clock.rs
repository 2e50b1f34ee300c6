//! Wall-clock time as numbers and as RFC 3339 text.

use std::fs::Metadata;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub fn now() -> Duration {
    since_epoch(SystemTime::now())
}

pub fn now_millis() -> u64 {
    now().as_millis() as u64
}

pub fn modified(metadata: &Metadata) -> Duration {
    metadata.modified().map(since_epoch).unwrap_or_default()
}

/// How long ago a file was written.
pub fn age(metadata: &Metadata) -> Duration {
    now().saturating_sub(modified(metadata))
}

pub fn rfc3339(since_epoch: Duration) -> String {
    let (days, time) = (since_epoch.as_secs() / 86_400, since_epoch.as_secs() % 86_400);
    // Counted from 1 March of year 0, a leap day is the last day of its year.
    let (era, day_of_era) = ((days + 719_468) / 146_097, (days + 719_468) % 146_097);
    let year_of_era =
        (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let months_since_march = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * months_since_march + 2) / 5 + 1;
    let month = (months_since_march + 2) % 12 + 1;
    let year = era * 400 + year_of_era + u64::from(month <= 2);
    format!(
        "{year:04}-{month:02}-{day:02}T{:02}:{:02}:{:02}Z",
        time / 3600,
        time / 60 % 60,
        time % 60
    )
}

/// Reads RFC 3339, with `T` or a space after the date. None for a time before 1970.
pub fn parse(text: &str) -> Option<Duration> {
    let number = |text: &str, at: usize, length: usize| {
        text.get(at..at + length)?.parse::<u16>().ok().map(i64::from)
    };
    let (month, day) = (number(text, 5, 2)?, number(text, 8, 2)?);
    let year = number(text, 0, 4)? - i64::from(month <= 2);
    let days =
        year * 365 + year / 4 - year / 100 + year / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day
            - 719_469;
    let rest = text.get(19..)?;
    let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    let ahead = number(zone, 1, 2).unwrap_or(0) * 3600 + number(zone, 4, 2).unwrap_or(0) * 60;
    let local = days * 86_400
        + number(text, 11, 2)? * 3600
        + number(text, 14, 2)? * 60
        + number(text, 17, 2)?;
    let seconds = if zone.starts_with('-') { local + ahead } else { local - ahead };
    let fraction =
        fraction.parse().ok().filter(|fraction| (0.0..1.0).contains(fraction)).unwrap_or(0.0);
    Some(Duration::from_secs(seconds.try_into().ok()?) + Duration::from_secs_f64(fraction))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_cross_leap_days_and_years() {
        let at = |seconds| rfc3339(Duration::from_secs(seconds));
        assert_eq!(at(0), "1970-01-01T00:00:00Z");
        assert_eq!(at(1_709_251_199), "2024-02-29T23:59:59Z");
        assert_eq!(at(1_798_761_600), "2027-01-01T00:00:00Z");
    }

    #[test]
    fn parsing_undoes_formatting_and_heeds_the_zone() {
        for seconds in (0..5_000_000_000).step_by(9_999_991).map(Duration::from_secs) {
            assert_eq!(parse(&rfc3339(seconds)), Some(seconds));
        }
        assert_eq!(
            parse("2027-01-01 02:00:00.5+02:00"),
            Some(Duration::from_millis(1_798_761_600_500))
        );
        assert_eq!(parse("0001-01-01 00:00:00+00:00"), None);
    }
}
