# The recorded scenarios on which Allot decides otherwise than Kueue, and the first step (from 0) at which it does.
# In each, Kueue lets a third job take quota that was freed for a preemptor. Allot keeps it for the preemptor,
# because every victim must have been needed.
fair-107:
  step: 13
  reason: >-
    j10 evicts j12 and j6. In Kueue other jobs take the freed cpu, and j10 never starts.
    In Allot j10 has claimed it, and starts.
partial-112:
  step: 6
  reason: >-
    j4 evicts j1. In Kueue j5 and j3 of another queue take the free cpu, j1 returns with fewer pods, and j4 never starts.
    In Allot j4 has claimed the cpu, and starts.
partial-127:
  step: 11
  reason: >-
    j9 evicts j0. In Kueue j11 of another queue borrows the freed cpu, and j9 never starts.
    In Allot j9 has claimed it, and starts.
tree-reclaim-100:
  step: 8
  reason: >-
    j8 evicts j3. In Kueue j6 takes one of the freed GPUs, so j8 evicts j1 as well.
    In Allot j8 has claimed them, j1 keeps running, and j6 waits.
