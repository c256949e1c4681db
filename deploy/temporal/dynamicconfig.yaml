# The server does not start without this file.

# The defaults delay each step of a workflow, and short timers.
history.transferProcessorMaxPollRPS:
  - value: 2000
history.timerProcessorMaxPollRPS:
  - value: 2000
history.timerProcessorMaxTimeShift:
  - value: 100ms

# With several partitions and few workers, a task can wait where none polls.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1

# This would call Temporal's makers.
frontend.enableServerVersionCheck:
  - value: false
