// Package webhook answers the API server's admission and conversion requests. It holds the HTTP paths, the
// AdmissionReviews and what every mutation owes to server-side apply. The rules themselves are elsewhere:
// in controller/review for jobs and pods, and in object/validate and object/convert for the API's own kinds.
//
// Start reading at jobs.go, or at setup.go for the API's own kinds.
package webhook
