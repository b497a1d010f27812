#include "render/mail.h"

#include "render/process_text.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define SUBJECT_MAX 200
#define NOT_FOUND   127

/* A line break would start another header, so a list of addresses ends at the first. */
static int address_length(const char *addresses)
{
    int length = 0;

    while ((unsigned char)addresses[length] >= ' ') {
        length++;
    }
    return length;
}

static void write_headers(ucsd_output_t *mail, ucsd_record_t *record, const char *addresses)
{
    char subject[SUBJECT_MAX];
    ucsd_text_t text = ucsd_text_init(subject, sizeof(subject));

    ucsd_text_add(&text, "%s", ucsd_record_summary(record));
    for (char *at = subject; *at != '\0'; at++) {
        *at = (char)(*at >= ' ' && *at <= '~' ? *at : '?');
    }
    ucsd_output_line(mail, "To: %.*s", address_length(addresses), addresses);
    ucsd_output_line(mail, "Subject: ucs-debug: %s", subject);
    ucsd_output_line(mail, "MIME-Version: 1.0");
    ucsd_output_line(mail, "Content-Type: text/plain; charset=utf-8");
    ucsd_output_line(mail, "Content-Transfer-Encoding: 8bit");
    ucsd_output_line(mail, "Auto-Submitted: auto-generated");
    ucsd_output_line(mail, "%s", "");
}

static void write_body(ucsd_output_t *mail, ucsd_record_t *record, const ucsd_config_t *config)
{
    ucsd_output_line(mail, "Program %s, rank %d, pid %d on %s", record->executable ?: "unknown",
                     record->identity.rank, record->identity.pid, record->identity.host);
    ucsd_output_line(mail, "%s", record->headline);
    ucsd_print_incident(mail, record, config->report_detail);
    ucsd_print_notes(mail, record);
    if (config->mail_footer[0] != '\0') {
        ucsd_output_line(mail, "%s", "");
    }
    for (const char *line = config->mail_footer; *line != '\0'; line += strspn(line, "\r\n")) {
        ucsd_output_line(mail, "%.*s", (int)strcspn(line, "\r\n"), line);
        line += strcspn(line, "\r\n");
    }
}

static UCSD_NORETURN void become_sendmail(int mail)
{
    static const char *const programs[] = {"sendmail", "/usr/sbin/sendmail", "/usr/lib/sendmail"};

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(mail, STDIN_FILENO);
    lseek(STDIN_FILENO, 0, SEEK_SET);

    /* What sendmail leaves running must not keep the job's stderr open. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    for (size_t i = 0; i < UCSD_COUNT(programs); i++) {
        execlp(programs[i], programs[i], "-t", "-oi", (char *)NULL);
    }
    _exit(NOT_FOUND);
}

void ucsd_mail_record(ucsd_record_t *record, const ucsd_config_t *config, ucsd_output_t *output)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = memfd_create("mail", MFD_CLOEXEC);
    ucsd_output_t mail = {.fd = fd};
    int length = address_length(config->mail_to);
    int status = 0;

    write_headers(&mail, record, config->mail_to);
    write_body(&mail, record, config);

    pid_t sendmail = mail.is_stuck ? -1 : fork();
    if (sendmail == 0) {
        become_sendmail(fd);
    }
    if (sendmail < 0 || waitpid(sendmail, &status, 0) < 0) {
        ucsd_output_line(output, "Cannot mail the report: %s", strerror(errno));
    } else if (status == 0) {
        ucsd_output_line(output, "Report mailed to %.*s", length, config->mail_to);
    } else {
        ucsd_output_line(output, "Cannot mail the report to %.*s: sendmail %s", length,
                         config->mail_to,
                         WEXITSTATUS(status) == NOT_FOUND ? "was not found" : "failed");
    }
}
