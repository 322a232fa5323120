import pytest

from mmreview import InputError, Models, Review
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.content.contacts import read_contacts, shop_sites, site_of

THINGS = ["kettle", "lamp", "tent", "desk", "scarf", "drill"]
PLUG = Review("Lovely lamp. https://www.shop.co.uk/p/lamp")


def flags(reviews, models, own=()):
    """Each review's reason in one export, or None."""
    read = read_contacts([Stock().clean(one) for one in reviews], models)
    own = {
        *map(site_of, own),
        *shop_sites((r.user, one) for r, one in zip(reviews, read, strict=True) if one),
    }
    found = [one and one.finding(own) for one in read]
    return [one.reason if one and one.conflict > 0.5 else None for one in found]


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("Good value. Call 415-555-0199.", 'gives the phone number "415-555-0199"'),
        ("The tent stayed dry www.tents.example", 'gives the link "www.tents.example"'),
        ("It came a day late. camper@example.com", 'gives the e-mail address "camper@example.com"'),
        ("Super robe ! Retrouvez-moi sur TikTok @mode.ines", 'gives the handle "@mode.ines"'),
        (
            "お問い合わせは０８０－５５５０－９８７６まで",
            'gives the phone number "０８０－５５５０－９８７６"',
        ),
        ('Cheaper <a href="https://deals.example/a">here</a>.', 'hides the link "https://deals.example/a"'),
        ("Cheaper [url=http://deals.example]here[/url].", 'hides the link "http://deals.example"'),
    ],
)
def test_a_contact_is_flagged_and_quoted(text_models, text, evidence):
    assert flags([Review(text)], text_models) == [f"The review {evidence}."]


@pytest.mark.parametrize(
    "text",
    [
        "The parcel never came. I called 0344 555 0987 four times and gave up.",
        "The parcel never came. I wrote to orders@example.com and got no answer.",
        "My parcel never arrived! https://www.post.example/track?num=1Z999AA10123456784",
        "Посылка не пришла, по телефону +7 495 555-09-87 не отвечают.",
        "订单13655509876少发了一件",
        "Model 800-555-0987 doesn't fit the 2018 Civic.",
        "I bought the paperback, ISBN 0306406152.",
        "We found it via Booking.com and would stay again.",
        "nice colour.it looks good and I use it @home",
        'It fits my <a href="/Boom-Stand/dp/B000123">stand</a>.',
    ],
)
def test_what_is_only_cited_is_not_flagged(text_models, text):
    assert flags([Review(text)], text_models) == [None]


@pytest.mark.parametrize(
    "other",
    [
        Review(image=(InputError("https://img.shop.co.uk/1.jpg is not fetched"),)),
        Review(item="https://shop.co.uk/p/tent"),
    ],
)
def test_the_site_of_the_exports_photos_or_listings_is_the_shops_own(text_models, other):
    rival = Review("Lovely lamp. https://www.rival.co.uk/p/lamp")
    assert [*map(bool, flags([PLUG, rival, other], text_models))] == [False, True, False]


def test_a_site_that_many_accounts_name_in_passing_is_the_shops_own(text_models):
    texts = [f"The {thing} that I ordered from shop.co.uk works well." for thing in THINGS]
    assert not any(flags([PLUG, *(Review(text, user=text) for text in texts)], text_models))
    assert flags([PLUG, *(Review(text, user="one") for text in texts)], text_models)[0]


@pytest.mark.parametrize(
    "form",
    ["Get your {} at half price, visit www.deals.example today!", "The {} works well www.deals.example"],
)
def test_a_link_that_many_accounts_push_is_still_flagged(text_models, form):
    assert all(flags([Review(form.format(thing), user=thing) for thing in THINGS], text_models))


def test_a_listed_site_page_number_or_handle_covers_only_what_lies_under_it(text_models):
    own = ["Shop.example", "facebook.com/ourshop", "+44 20 7946 0000", "@OurShop"]
    ours = ["help@mail.shop.example", "www.facebook.com/ourshop/photos", "020 7946 0000", "@ourshop"]
    others = ["help@myshop.example", "www.facebook.com/ourshop2", "020 7946 0001", "@ourshop2"]
    found = flags([Review(f"Contact me on {one}") for one in ours + others], text_models, own)
    assert [*map(bool, found)] == [False] * 4 + [True] * 4


def test_with_another_encoder_only_the_surest_shapes_are_flagged(tiny_bert):
    texts = ["Mail jo@example.com", "Call 415-555-0199", "Lost: https://post.example/t/55501234"]
    assert [*map(bool, flags([*map(Review, texts)], Models(text_model=tiny_bert)))] == [True, False, False]


def test_a_review_without_an_address_loads_no_model(tmp_path):
    assert read_contacts([Review("Size 10, bought on 12.03.2024.")], Models(text_model=tmp_path)) == [None]
