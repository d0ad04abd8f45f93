"""Where the real corpora are published, and what their files must hash to."""

# ruff: noqa: E501

from attnbook.data.download import RemoteFile

# The two archives hold the same text, but their bytes differ.
TATOEBA = RemoteFile(
    "tatoeba/fra-eng.zip",
    {
        "http://d2l-data.s3-accelerate.amazonaws.com/fra-eng.zip": "sha1:94646ad1522d915e7b0f9296181140edcf86a4f5",
        "https://raw.githubusercontent.com/modelexlab/data/adddaf33ac35572bcfeb421efec29435e7ea9332/fra-eng.zip": "sha256:161c93f18da3a7e6df611ed961426613260de8af06ccf8c79c977afe5135ac44",
    },
)

MULTI30K_URL = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
MULTI30K_SHA256 = {
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "test_2016_flickr.fr.gz": "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "train.fr.gz": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "val.fr.gz": "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9",
}


def multi30k_file(name: str) -> RemoteFile:
    return RemoteFile(
        f"multi30k/{name}", {f"{MULTI30K_URL}/{name}": f"sha256:{MULTI30K_SHA256[name]}"}
    )


SHAKESPEARE = RemoteFile(
    "shakespeare/input.txt",
    {
        "https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt": "sha256:86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
    },
)
