"""However an editor saved a file, the compiler gets the same code."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warpgrade import source

CODE = (
    "#include <cstdio>\nint a = 1 +-2 % ~3;  // {0}\nint b[2] = {{a}};  /* {0}*/\n// {0}\nint c;\n"
)
# The last characters of the Japanese and the Chinese end in the byte of a backslash.
COMMENTS = {
    "cp1252": "somme répétée, größer als ¼",
    "mac_roman": "déjà calculé",
    "cp850": "año señal",
    "cp1250": "współdzielona pamięć",
    "cp1251": "общая память",
    "koi8_r": "общая память",
    "cp1253": "κοινή μνήμη",
    "cp1254": "paylaşılan bellek",
    "cp1255": "זיכרון משותף",
    "cp1256": "ضرب ماتريس",
    "cp874": "หน่วยความจำ",
    "shift_jis": "共有メモリの性能",
    "euc_jp": "共有メモリの性能",
    "gbk": "共享内存 診",
    "big5": "共享記憶體成功",
    "euc_kr": "공유 메모리",
}
UNICODE = ["utf_8", "utf_8_sig", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def without_comments(text):
    return re.sub(r"//.*|/\*.*?\*/", "", re.sub(r"\\\s*\n", "", text))


@pytest.mark.parametrize("encoding", COMMENTS)
@settings(derandomize=True, deadline=None, max_examples=12, database=None)
@given(st.data())
def test_a_legacy_encoding_changes_no_code(encoding, data):
    whole = COMMENTS[encoding]
    comment = data.draw(st.just(whole) | st.text(sorted(set(whole)), min_size=1, max_size=12))
    saved = CODE.format(comment).replace("\n", "\r\n").encode(encoding)
    assert without_comments(source.decode(saved)) == without_comments(CODE.format(""))


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\r")),
    st.sampled_from(UNICODE),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_unicode_is_read_exactly(comment, encoding, line_end):
    text = CODE.format(comment)
    assert source.decode(text.replace("\n", line_end).encode(encoding)) == text


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.binary())
def test_any_bytes_become_text_that_can_be_saved(data):
    assert b"\r" not in source.decode(data).encode()
