"""Writers of every form that the codecs read. Each encodes one member, frame or run of blocks; these may be joined."""

import bz2
import gzip
import lzma
import struct

import cramjam
import lz4.block
import lz4.frame
import lzf
import xxhash
import zstandard

SNAPPY_HEADER = b"\x82SNAPPY\x00" + struct.pack(">II", 1, 1)
LZ4_END = b"LZ4Block\x15" + bytes(12)


def blocks(data, size=1 << 15):
    return [data[at : at + size] for at in range(0, len(data), size)]


def lz4_block(block):
    packed = lz4.block.compress(block, store_size=False)
    token, body = (0x25, packed) if len(packed) < len(block) else (0x15, block)
    checksum = xxhash.xxh32_intdigest(block, 0x9747B28C) & 0x0FFFFFFF
    return b"LZ4Block" + struct.pack("<BIII", token, len(body), len(block), checksum) + body


def lzf_chunk(block):
    packed = lzf.compress(block) if len(block) > 4 else None
    if packed:
        return b"ZV\x01" + struct.pack(">HH", len(packed), len(block)) + packed
    return b"ZV\x00" + struct.pack(">H", len(block)) + block


def snappy_block(block):
    packed = bytes(cramjam.snappy.compress_raw(block))
    return struct.pack(">I", len(packed)) + packed


def streamed_zstd(data):
    """As Spark writes it: no content size, no checksum."""
    compressor = zstandard.ZstdCompressor(level=1).compressobj()
    return compressor.compress(data) + compressor.flush()


ENCODERS = {
    "log.gz": gzip.compress,
    "log.zstd": streamed_zstd,
    "log.zst": zstandard.ZstdCompressor(write_checksum=True).compress,
    "log.lz4.inprogress": lambda data: b"".join(map(lz4_block, blocks(data))) + LZ4_END,
    "log.lzf": lambda data: b"".join(map(lzf_chunk, blocks(data))),
    "log.snappy": lambda data: SNAPPY_HEADER + b"".join(map(snappy_block, blocks(data))),
    "log.bz2": bz2.compress,
    "log.xz": lambda data: lzma.compress(data, preset=0),
    "log.lz4": lambda data: lz4.frame.compress(data, content_checksum=True, store_size=False),
}
CHECKSUMMED = ["log.gz", "log.zst", "log.lz4.inprogress", "log.bz2", "log.xz", "log.lz4"]
