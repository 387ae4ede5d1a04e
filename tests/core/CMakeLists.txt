convoy_test(error)
convoy_test(memory)
convoy_test(options)
convoy_test(job)
