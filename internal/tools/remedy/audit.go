package remedy

import "github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"

// FindInAuditLog says how to learn the name of a writer that the data does not show.
func FindInAuditLog(wasAudited bool, platform object.Platform) string {
	if wasAudited && platform != "" {
		return "The audit log that was read does not show that writer's changes. If the export was filtered, export all requests " +
			"to this object and its subresources. " + string(platform) + "'s audit policy cannot be changed. " +
			"If a full export does not show the writer either, watch the object with kubectl driftcheck flapping --for 10m, " +
			"and stop one suspected program at a time."
	}
	if wasAudited {
		return "The audit log that was read does not show that writer's changes. " +
			"The audit policy or the export leaves out those requests, " +
			"or their bodies. Log every user's writes to this object and its subresources at level RequestResponse."
	}
	return "The API server's audit log names the writer. Save that log, and run: kubectl driftcheck flapping --from FILE"
}

// SeeBodies says how to see the changes that an audit log has without their bodies.
func SeeBodies(platform object.Platform) string {
	if platform == "" {
		return "log at level RequestResponse"
	}
	return string(platform) + "'s audit policy cannot be changed, so watch the object instead: " +
		"kubectl driftcheck flapping TYPE/NAME --for 10m"
}

// SeeRefusal says how to get the message of a refusal that an audit log has without it.
func SeeRefusal(platform object.Platform) string {
	if platform == "" {
		return "The audit log does not have the error message. To record it, log at level RequestResponse."
	}
	return "The audit log does not have the error message, and " + string(platform) + "'s audit policy cannot be changed. " +
		"Look for the message in the client's own log."
}

// FindDeleter says how to learn who deletes an object.
func FindDeleter(wasAudited bool) string {
	if wasAudited {
		return "To find the deleter, search the audit log that was read for the verb delete or deletecollection, and look at the user. " +
			"If the log has no such requests, the audit policy or the export leaves them out."
	}
	return "To find the deleter, read the API server's audit log."
}
