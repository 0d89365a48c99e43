import pytest

from gate.core.jsontext import clip
from gate.privacy.masking import Masker

PERSONAL = [
    "5555555555554444",
    "3782 822463 10005",
    "5555-5555-5555-4444",
    "5555\u202f5555\u202f5555\u202f4444",
    "５５５５５５５５５５５５４４４４",
    "+442079460958",
    "+33 6 12 34 56 78",
    "(415) 555-0132",
    "11010519491231002X",
    "GB82WEST12345698765432",
    "BE68 5390 0754 7034",
    "2341 2341 2346",
    "078-05-1120",
    "ada@corp.example",
]
SURROUNDINGS = [
    "{}",
    "号码{}已用",
    "は{}です",
    "번호{}입니다",
    "no:{}.",
    "«{}»",
    "{} EUR",
    "a\\n{}",
]


@pytest.mark.parametrize("value", PERSONAL)
def test_a_value_is_masked_whatever_stands_beside_it(value):
    masker = Masker()
    tag = masker.text(value)
    assert tag.startswith("[") and tag.endswith("]")
    for around in SURROUNDINGS:
        assert masker.text(around.format(value)) == around.format(tag)


@pytest.mark.parametrize(
    "text",
    [
        "redis://:s3cretword@cache:6379/0",
        "https://bob:p@s3cretword@example.com/a",
        "amqp://bob:a/s3cretword#@10.0.0.1",
        r"mysql:\/\/root:s3cretword@db",
        "jdbc:postgresql://db/x?user=a&password=s3cretword",
        clip("postgres://app:s3cretword!and-more@db", 30),
    ],
)
def test_a_password_in_an_address_is_masked(text):
    assert "s3cretword" in text and "s3cretword" not in Masker().text(text)


@pytest.mark.parametrize(
    "value",
    [
        *("1234567890123456789", "381870553235193857", "1735689600000", "202701051230"),
        *("4006381333931", "550e8400-e29b-41d4-a716-446655440000", "4000-0001-0002-0003"),
        *("+25000000", "+1 234 567.89", "+48.8566140, +2.3522219", "0.4111111111111111"),
        *("+40.712776-74.005974", "1000 2000 3000", "2021 2022 2023 2024", "ORD-123-456-7890"),
        *("logo@3x.webp", "pkg@1.2.3.tgz", "http://localhost:8080/@me", "192.168.100.200"),
        *("2027-01-05T10:00:00+05:00", "978-3-16-148410-0"),
    ],
)
def test_ids_amounts_coordinates_and_file_names_stay(value):
    assert Masker().text(f"got {value} here") == f"got {value} here"


@pytest.mark.parametrize("address", ["简·多伊@example.com", "홍길동@example.kr", "иван@example.ru"])
def test_an_address_in_another_script_is_masked_whole(address):
    masker = Masker()
    assert masker.text(f"邮箱：{address}。") == f"邮箱：{masker.tag('email', address)}。"
