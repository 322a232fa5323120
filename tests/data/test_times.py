from datetime import UTC, date, datetime

import pytest
from babel.dates import format_datetime, get_date_format, get_time_format
from hypothesis import given
from hypothesis import strategies as st

from mmreview import InputError, read_table
from mmreview.data.cells import ReviewReader
from mmreview.data.columns.times import is_time

MOMENT = datetime(2024, 3, 4, 18, 30, tzinfo=UTC).timestamp()


def times(cells, **options):
    table = read_table([{"time": cell} for cell in cells], **options)
    reader = ReviewReader(table)
    return [reader(row).get("time") for row in table]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-04 18:30:00 UTC",
        "2024-03-04T19:30+01:00",
        "04.03.2024 18:30",
        "4 Mar 2024, 6:30 PM",
        "Mon Mar 04 2024 19:30:00 GMT+0100 (Central European Standard Time)",
        "Reviewed in the United States on March 4, 2024 18:30",
        "Posted on Monday, March 4, 2024 18:30",
        "Rezension aus Deutschland vom 4. März 2024 um 18:30 Uhr",
        "Commenté aux États-Unis le 4 mars 2024 à 18h30",
        "Türkiye'de 4 Mart 2024 18:30 tarihinde değerlendirildi",
        "2024年3月4日 18:30に日本でレビュー済み",
        "2024. 3. 4. 오후 6:30",
        "4 มี.ค. 2567 18:30",
        "٤ مارس ٢٠٢٤ ٦:٣٠ م",
        "ngày 4 tháng 3 năm 2024 6:30 CH",
        "04-Mrz-24 19:30 GMT+1",
        datetime(2024, 3, 4, 18, 30),
        MOMENT,
        45355 + 18.5 / 24,
        f"{MOMENT:.0f}000",
    ],
)
def test_each_way_to_write_a_time_gives_the_same_seconds(cell):
    assert times([cell, "NULL", "0000-00-00 00:00:00"]) == [pytest.approx(MOMENT, abs=0.01), None, None]


@given(
    st.lists(st.dates(date(2000, 1, 1), date(2040, 1, 1)), max_size=5),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y", "%m-%d-%y", "%m.%d.%Y", "%m %d, %Y", "%a %d/%m/%Y"]),
)
def test_one_late_date_settles_the_order_of_all(days, pattern):
    days = [*days, date(2024, 12, 25)]
    assert [
        datetime.fromtimestamp(t, UTC).date() for t in times([day.strftime(pattern) for day in days])
    ] == days


def test_an_order_that_nothing_shows_is_asked_for():
    with pytest.raises(InputError, match="'03/04/2024' may start with .* --dates day-first"):
        times(["03/04/2024"])
    assert (
        times(["03/04/2024 18:30"], dates="month-first")
        == times(["04/03/2024 18:30"], dates="day-first")
        == [MOMENT]
    )
    with pytest.raises(InputError, match="'25/12/2024' is not month-first"):
        times(["25/12/2024"], dates="month-first")


def test_a_column_in_both_orders_is_refused():
    with pytest.raises(
        InputError, match="'25/12/2024' in row 2 starts with the day, but '12/25/2024' in row 1"
    ):
        times(["12/25/2024", "25/12/2024"])


@pytest.mark.parametrize(
    "language",
    [
        "ar",
        "cs",
        "de",
        "es",
        "fr",
        "he",
        "hr",
        "hu",
        "id",
        "ja",
        "ko",
        "pl",
        "pt",
        "ru",
        "th",
        "tr",
        "vi",
        "zh",
    ],
)
@pytest.mark.parametrize("length", ["medium", "full"])
def test_dates_are_read_as_each_language_writes_them(language, length):
    moments = [datetime(2024, month, 13 + month, 2 * month - 1, 30, tzinfo=UTC) for month in range(1, 13)]
    pattern = f"{get_date_format(length, language)} {get_time_format('short', language)}"
    cells = [format_datetime(moment, pattern, locale=language) for moment in moments]
    assert all(map(is_time, cells))
    assert times(cells) == [moment.timestamp() for moment in moments]


@pytest.mark.parametrize("options", [{}, {"dates": "day-first"}])
def test_the_other_dates_show_which_languages_month_a_word_is(options):
    assert times(["3 listopada 2024", "3 października 2024"], **options) == times(
        ["2024-11-03", "2024-10-03"]
    )
    assert times(["3 listopada 2024", "3 studenoga 2024"], **options) == times(["2024-10-03", "2024-11-03"])
    with pytest.raises(InputError, match="2024-10-03 in one language and 2024-11-03 in another"):
        times(["3 listopada 2024"], **options)


def test_a_column_may_mix_languages():
    assert times(["20 Des 2023", "3. März 2024", "May 3, 2024"]) == times(
        ["20231220", "20240303", "20240503"]
    )


def test_short_dates_start_with_the_year_where_the_column_shows_it():
    assert times(["24.05.03", "24.05.28", "23.12.09"]) == times(["2024-05-03", "2024-05-28", "2023-12-09"])
    assert times(["24.05.23", "13.05.24", "28.12.19"]) == times(["2023-05-24", "2024-05-13", "2019-12-28"])
    assert times(["14.01.01", "25.12.24"]) == times(["2001-01-14", "2024-12-25"])
    assert times(["24-01-01", "25-12-24", "25-12-23"]) == times(["2001-01-24", "2024-12-25", "2023-12-25"])


@pytest.mark.parametrize(
    "text",
    [
        *("2 weeks ago", "vor 2 Wochen", "Gekauft am 3. Mai 2024", "Posted it back on 3 May 2024"),
        *("iPad 3 Pro 2024", "Pro 14 2023", "5 Pack 2024", "Mars 2020", "SAT 2024", "v1.2.10", "1403/02/14"),
    ],
)
def test_prose_names_and_relative_times_are_no_times(text):
    assert not is_time(text)
    with pytest.raises(InputError):
        times([text])
