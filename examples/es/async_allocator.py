"""Runs queued on a stream, which write their outputs to a pool of ours."""

import numpy as np

import acl
from ge.allocator import Allocator, MemBlock
from ge.es import GraphBuilder
from ge.ge_global import GeApi
from ge.graph import Tensor
from ge.session import Session


class Pool(Allocator):
    """Keeps freed blocks for the next request of their size."""

    def __init__(self):
        self.spare = []

    def malloc(self, size):
        for block in self.spare:
            if block.size == size:
                print(f"reusing {size} bytes")
                self.spare.remove(block)
                return block
        print(f"allocating {size} bytes")
        address, code = acl.rt.malloc(size, 0)
        if code != 0:
            raise MemoryError(acl.get_recent_err_msg())
        return MemBlock(address, size)

    def free(self, block):
        self.spare.append(block)

    def close(self):
        while self.spare:
            acl.rt.free(self.spare.pop().addr)


builder = GraphBuilder("square")
x = builder.create_input(0, shape=[3])

GeApi.ge_initialize({"ge.graphRunMode": "0"})
session = Session()
session.add_graph(0, builder.build_and_reset([x * x]))
stream, _ = acl.rt.create_stream()
pool = Pool()
session.register_external_allocator(stream, pool)

for values in ([1, 2, 3], [4, 5, 6]):
    # Neither call waits: the second run takes the first one's output when its turn comes.
    squares = session.run_graph_with_stream_async(
        0, stream, [Tensor(values, shape=[3]).to_device()]
    )
    fourths = session.run_graph_with_stream_async(0, stream, squares)
    if acl.rt.synchronize_stream(stream) != 0:
        raise SystemExit(acl.get_recent_err_msg())
    results = [tensor.to_host().data for tensor in squares + fourths]  # this frees their blocks
    np.testing.assert_array_equal(results, np.power(values, [[2], [4]]))
    print(results)

session.unregister_external_allocator(stream)
pool.close()
acl.rt.destroy_stream(stream)
GeApi.ge_finalize()
