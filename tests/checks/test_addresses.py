import time

import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreview.checks.content.addresses import addresses

AROUND = st.sampled_from(
    [("", ""), ("Write to ", " today."), ("(", ")"), ("请联系", "谢谢"), ("ติดต่อ", "ค่ะ"), ("Ок: ", "!")]
)
NAMES = st.from_regex(r"[a-v][a-z0-9]{2,12}", fullmatch=True)


def found(text):
    return [(one.kind, text[one.start : one.end]) for one in addresses(text)]


def wide(text):
    return "".join(chr(ord(sign) + 0xFEE0) if sign != " " else sign for sign in text)


@pytest.mark.slow
@given(AROUND, NAMES, st.sampled_from(["https://{}.example/a?b=1", "www.{}.de", "{}.com/p/1", "jo@{}.org"]))
def test_an_address_is_cut_out_of_any_script_and_has_one_key_in_any_width(around, name, form):
    written = form.format(name)
    [plain] = addresses(written)
    for spelling in (written, wide(written)):
        text = spelling.join(around)
        [one] = addresses(text)
        assert (text[one.start : one.end], one.shape, one.key) == (spelling, "sure", plain.key)


@given(
    AROUND, st.sampled_from(["US", "GB", "DE", "FR", "IN", "CN", "ID", "VN", "BR", "RU", "TR", "JP", "EG"])
)
def test_a_mobile_number_has_one_key_with_and_without_its_country(around, region):
    number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
    forms = phonenumbers.PhoneNumberFormat
    [abroad], [home] = (
        addresses(phonenumbers.format_number(number, form).join(around))
        for form in (forms.INTERNATIONAL, forms.NATIONAL)
    )
    assert (abroad.kind, abroad.shape, abroad.key) == ("phone number", "sure", home.key)
    assert home.shape != "sure"


@given(st.dates(), st.sampled_from(["%d.%m.%Y", "%m/%d/%Y", "%Y-%m-%d", "%d %m %Y", "%Y-%m-%d 10:30"]))
def test_a_date_is_no_number(day, form):
    assert not addresses(f"It came on {day.replace(year=2000 + 4 * (day.year % 8)):{form}}.")


@given(st.text(st.sampled_from("ab1 0.@+-(_)/:[]w１٣加\n") | st.characters(), max_size=80))
def test_the_addresses_of_any_text_lie_apart_within_it(text):
    edges = [edge for span in sorted((one.start, one.end) for one in addresses(text)) for edge in span]
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])


@pytest.mark.parametrize(
    ("written", "key"),
    [
        ("jo (at) example (dot) com", "example.com/jo@"),
        ("jo at example dot com", "example.com/jo@"),
        ("jo @ example . com", "example.com/jo@"),
        ("example[.]org", "example.org"),
        ("0 7 7 0 0 9 0 0 4 5 6", "700900456"),
        ("٠٧٧٠٠٩٠٠٤٥٦", "700900456"),
        ("@Jo.Styles", "@jo.styles"),
    ],
)
def test_a_disguise_is_seen_through(written, key):
    assert [one.key for one in addresses(f"Find me: {written} Thanks")] == [key]


def test_a_link_ends_where_the_next_sentence_begins():
    assert found("From www.example.com.It fits.") == [("link", "www.example.com")]


@pytest.mark.parametrize(
    "text",
    [
        "I am 34-27-35, 5'4 125 lbs, and @ 5'3 it is long.",
        "It cost 1.250.000, or 1 250 000 with tax.",
        "Order 112-5550123-4455667, parcel 9400 1000 0000 5550 1234 56.",
        "Very good.It fits.So happy.",
        "1000000 stars, sooo cr@p 33333333333",
    ],
)
def test_sizes_amounts_long_numbers_and_missing_spaces_are_no_addresses(text):
    assert not found(text)


@pytest.mark.parametrize("piece", ["1", "1.", ".", "@", "a@", "ab.com "])
def test_a_megabyte_of_one_piece_takes_seconds(piece):
    start = time.process_time()
    addresses(piece * (1_000_000 // len(piece)))
    assert time.process_time() - start < 10
