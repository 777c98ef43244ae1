"""Runs the parts of a search side by side, and joins their trees into one."""

import os
import threading

from motifd.kernels.grammar.engine import Cancelled

MOST_THREADS = 4  # each has its own matches, and repeats the counts on the way to its part


def usable_cores():
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


cdef class Crew:
    def __init__(self, int threads):
        self.spare = threads - 1
        self.hands = []
        self.errors = []

    def lead(self, work, Tree tree):
        """Do `work`, which fills `tree`, then wait for whoever it hired and take their trees."""
        try:
            self.perform(work)
            self.wait()
        finally:
            self.stopped = True
            self.wait()
        if self.errors:
            raise self.errors[0]
        roots, offsets = {tree: 0}, {tree: 0}  # where each tree's root and other nodes now are
        while self.hands:
            _, part, origin, node = self.hands.pop(0)
            roots[part] = offsets[origin] + node if node else roots[origin]
            offsets[part] = len(tree) - 1
            tree.graft(part, roots[part])

    def perform(self, work):
        try:
            work()
        except Exception as error:
            if not (self.stopped and isinstance(error, Cancelled)):
                self.errors.append(error)
            self.stopped = True
        else:
            self.spare += 1

    def wait(self):
        for hand in self.hands:  # the list grows while earlier threads run
            if hand[0].ident is not None:
                hand[0].join()

    cdef int hire(self, object work, Tree tree, Tree origin, size_t node) except -1:
        thread = threading.Thread(target=self.perform, args=(work,), name="motifd-search")
        self.hands.append((thread, tree, origin, node))
        thread.start()
        return 0
