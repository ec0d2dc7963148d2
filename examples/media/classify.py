"""Classify JPEG files: classify.py MODEL.om LABELS.txt FILE..."""

import sys
from pathlib import Path

import numpy as np

import acl

NV12, HOST_TO_DEVICE, FLOAT32 = 1, 1, 11


def check(returned):
    """The results of an acl call, without its code."""
    *results, code = returned if isinstance(returned, tuple) else (returned,)
    if code != 0:
        sys.exit(acl.get_recent_err_msg())
    return results[0] if len(results) == 1 else results


def picture(size, **fields):
    """A description of `size` bytes of new memory."""
    desc = acl.media.dvpp_create_pic_desc()
    fields |= {"data": check(acl.media.dvpp_malloc(size)), "size": size, "format": NV12}
    for name, value in fields.items():
        check(getattr(acl.media, f"dvpp_set_pic_desc_{name}")(desc, value))
    return desc


def dataset(address, size):
    buffer = acl.create_data_buffer(address, size)
    return check(acl.mdl.add_dataset_buffer(acl.mdl.create_dataset(), buffer))


def decode(file, channel, stream):
    """A picture of a JPEG file's bytes. The decoder fills in its sizes and strides."""
    host, device = acl.util.bytes_to_ptr(file), check(acl.media.dvpp_malloc(len(file)))
    check(acl.rt.memcpy(device, len(file), host, len(file), HOST_TO_DEVICE))
    decoded = picture(check(acl.media.dvpp_jpeg_predict_dec_size(host, len(file), NV12)))
    check(acl.media.dvpp_jpeg_decode_async(channel, device, len(file), decoded, stream))
    check(acl.rt.synchronize_stream(stream))
    check(acl.media.dvpp_free(device))
    return decoded


def main(model_path, labels_path, *files):
    check(acl.init())
    check(acl.rt.set_device(0))
    stream = check(acl.rt.create_stream())
    channel, config = acl.media.dvpp_create_channel_desc(), acl.media.dvpp_create_resize_config()
    check(acl.media.dvpp_create_channel(channel))

    model, desc = check(acl.mdl.load_from_file(model_path)), acl.mdl.create_desc()
    check(acl.mdl.get_desc(desc, model))
    _, height, width, _ = check(acl.mdl.get_input_dims(desc, 0))["dims"]
    size, room = acl.mdl.get_input_size_by_index(desc, 0), acl.mdl.get_output_size_by_index(desc, 0)
    resized = picture(size, width=width, height=height, width_stride=width, height_stride=height)
    scores = check(acl.rt.malloc(room, 0))
    inputs, outputs = (
        dataset(acl.media.dvpp_get_pic_desc_data(resized), size),
        dataset(scores, room),
    )

    labels = Path(labels_path).read_text(encoding="utf-8").splitlines()
    for file in files:
        decoded = decode(Path(file).read_bytes(), channel, stream)
        check(acl.media.dvpp_vpc_resize_async(channel, decoded, resized, config, stream))
        check(acl.mdl.execute_async(model, inputs, outputs, stream))
        check(acl.rt.synchronize_stream(stream))
        check(acl.media.dvpp_free(acl.media.dvpp_get_pic_desc_data(decoded)))
        check(acl.media.dvpp_destroy_pic_desc(decoded))
        print(f"{file}: {labels[np.argmax(acl.util.ptr_to_numpy(scores, (room // 4,), FLOAT32))]}")
    check(acl.finalize())


if __name__ == "__main__":
    main(*sys.argv[1:])
