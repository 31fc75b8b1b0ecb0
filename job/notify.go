package job

// Notify is the workflow that tells the policy's webhooks. Only ebb starts it.
const Notify = "Notify"

// NotifyID is the ID of the workflow that tells of one execution of a job.
func NotifyID(taskQueue, execution string) string { return taskQueue + "-notify-" + execution }
