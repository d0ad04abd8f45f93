import pytest

from attnbook.data.sentences import split_sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["I am tired. ", "My sister has a cat! ", "Do we leave?"]),
        ("en", ["Mr. Brown met Dr. Green. ", "Mrs. Gray met Ms. Lee and Prof. Ito. ", "Go."]),
        ("en", ["MR. BROWN IS HERE. ", "mr. gray is not. ", "good"]),
        (
            "en",
            ["It costs 3.50 euros, e.g. here. ", '"Stop!" she said. ', "He came at 5 P.M. today."],
        ),
        ("fr", ["M. Dupont est là. ", "Oui ! ", "Non ?"]),
        ("zh", ["我在家。", "猫睡了！", "好"]),
        ("hi", ["मैं घर पर हूँ। ", "वह सो रही है।"]),
        ("2", ["A column has no language. ", "It still has sentences."]),
        ("en", []),
    ],
)
def test_a_line_is_cut_after_its_sentences_and_nowhere_else(language, sentences):
    assert split_sentences("".join(sentences), language) == sentences
