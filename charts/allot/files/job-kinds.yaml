# The job kinds, by their name in integrations.frameworks. Each row that is
# enabled yields its webhooks, the manager's rules and the user roles.
batch/job: {group: batch, version: v1, kind: job, resource: jobs}
