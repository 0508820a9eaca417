/** Every resource that is not a job. `apis.ts` has what differs between their kinds. */
import type { ResourceAssessment } from '../../decide/resources/assessment.js';
import type { ResourceRecord } from '../../model/resource.js';
import type { Kind } from '../kind.js';
import { applyResource, recordMatch } from './apply.js';
import type { Tools } from './context.js';
import { removeResource } from './remove.js';
import { resumeResource, watchResource } from './resume.js';

export function resourceKind(tools: Tools): Kind<ResourceAssessment, ResourceRecord> {
  return {
    apply(assessment, turn, permit) {
      const { desired, record, action } = assessment;
      const context = { ...tools, assessment, turn, permit };
      if (action.do === 'resume' && record) return resumeResource(context, record);
      if (!desired) throw new Error('only what Git has can be applied');
      return action.do === 'apply' ? applyResource(context, desired, action.cause) : recordMatch(context, desired);
    },
    watch: (assessment, turn, permit) => watchResource({ ...tools, assessment, turn, permit }),
    remove: (record, turn, permit) => removeResource(tools.cluster, record, turn, permit),
  };
}
