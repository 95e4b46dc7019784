use calendar::is_leap_year;

#[test]
fn every_fourth_century_leaps() {
    assert!(!is_leap_year(1900));
    assert!(is_leap_year(2000));
}
