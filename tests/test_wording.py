import pytest

from unanchor.wording import without_keys


@pytest.mark.parametrize(
    ("before", "key"),
    [
        ("Call the CRM with ", "sk-live-4f9Qz81"),
        ("Authorization: Bearer ", "t0ken-of-ours"),
        ('{"api_key": "', "m4ple-syrup"),
        ("https://crm.example/find?token=", "a1b2c3d4"),
        ("postgres://app:", "hunter2hunter2"),
        ("Use ", "AKIA" + "7Q" * 8),
        ("The signature is ", "9f86d081884c7d659a2f/eaa0c55+ad015=="),
    ],
)
def test_a_key_is_masked(before, key):
    shown = without_keys(f"{before}{key} and go on.")
    assert key[-8:] not in shown and shown.endswith("[key masked] and go on.")


def test_ordinary_text_keeps_its_numbers_and_names():
    text = "Key figure: 1250000.50 for order AB-20417733 by granite-3.3-2b-instruct, token budget."
    assert without_keys(text) == text


def test_a_word_with_a_number_before_it_is_no_key():
    text = "The Basic 12-month plan has a key 30-minute limit."
    assert without_keys(text) == text
