/* Gives up what a server can never need. Capabilities belong to a thread, so call these before
 * starting any. */
#pragma once

/* Keeps only the capabilities that some configuration may use, since a reload can ask for any
 * feature, and forbids gaining new ones. A failure is logged. */
void privileges_shed(void);
/* Once the port is bound. */
void privileges_shed_binding(void);
